import math

import numpy as np
import pandas as pd
import pytest

from fishmodel.dsl import parse_expression as parse
from fishmodel.dsl.spec import DataSpec
from fishmodel.errors import InputError
from fishmodel.tables import load, load_new

TEXT = "g,x,y,day\na,4,0,2009-12-31\nb,9,2,2010-01-01\na,1,,2011-05-06\n"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("-x ^ 2 + 1", [-15, -80, 0]),
        ("x % 4 / 2 * 3", [0, 1.5, 1.5]),
        ("log(x) + log10(100) + log1p(0)", [math.log(4) + 2, math.log(9) + 2, 2]),
        ("sqrt(x) * exp(0) * cos(pi()) + sin(0)", [-2, -3, -1]),
        ("floor(x / 2) + ceil(x / 2) + abs(-1)", [5, 10, 2]),
        ("round(x / 2)", [2, 4, 0]),
        ("min(x, 5) + max(x, 3)", [8, 14, 4]),
        ("boxcox(x, 0.5)", [2, 4, 0]),
        ("boxcox(x - 1, 0.5)", [2 * 3**0.5 - 2, 2 * 8**0.5 - 2, -2]),
        ("boxcox(x, 0)", [math.log(4), math.log(9), 0]),
        ("row_number(g)", [1, 1, 2]),
        ("row_number()", [1, 2, 3]),
        ("I(x >= 4) + (x < 4) * 5", [1, 1, 5]),
        ('g == "a" and not x in [1, 2]', [1, 0, 0]),
        ('g != "a" or x == 1', [0, 1, 1]),
        ("missing(y)", [0, 0, 1]),
        ("y > 1 and not missing(y)", [0, 1, 0]),
        ("ifelse(missing(y) or y == 0, 7, 1 / y)", [7, 0.5, 7]),
        ('day >= "2010-01-01"', [0, 1, 1]),
    ],
)
def test_values(table_of, source, expected):
    assert table_of(TEXT).numbers(parse(source)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("log(y)", r"t.csv, line 2: log\(y\) has no finite value where y is 0"),
        ("exp(-1 / y)", "line 2"),
        ("sqrt(4 - x)", "line 3"),
        ("exp(100 * x)", "line 3"),
        ("missing(log(y))", "line 2"),
        ("g + 1", r'lines 2, 3, 4: g holds text \("a", "b"\)'),
        ('g < "b"', "holds text"),
        ("not x", "not true or false"),
        ("dai", "did you mean day"),
        ('g == "A"', "differ only in case"),
    ],
)
def test_faults_are_errors_with_a_span_even_if_missing_is_allowed(table_of, source, message):
    with pytest.raises(InputError, match=message) as caught:
        table_of(TEXT).numbers(parse(source), missing_ok=True)
    assert caught.value.problems[0].span


def test_missing_values_spread_and_never_drop_rows_silently(table_of):
    table = table_of(TEXT)
    np.testing.assert_array_equal(table.numbers(parse("y ^ 0"), missing_ok=True), [1, 1, np.nan])
    for use in table.numbers, table.mask, table.codes:
        with pytest.raises(InputError, match="line 4: y is missing"):
            use(parse("y > 1"))


def test_levels(table_of):
    table = table_of("n,area\n10,27.10\n9,27.1\n10.0,27.10\n")
    codes, levels = table.codes(parse("n"))
    assert (codes.tolist(), levels) == ([1, 0, 1], ("9", "10"))
    assert table.codes(parse("area"))[1] == ("27.1", "27.10")
    assert table.codes(parse("n / 2"))[1] == ("4.5", "5")
    assert table.codes(parse('ifelse(n > 9, "old", "new")'))[1] == ("new", "old")
    assert table.take(np.array([0, 0])).codes(parse("n"))[1] == ("10",)
    assert table.mask(parse('area == "27.10"')).tolist() == [True, False, True]
    with pytest.raises(InputError, match=r"(?s)equal as numbers.*data\.text"):
        table.mask(parse("area == 27.10"))


def test_a_number_matches_a_code_as_typed(table_of):
    assert table_of("area\n27.10\n27.1\n", text=("area",)).mask(parse("area == 27.10")).tolist() == [True, False]


def test_lookalike_levels_are_named(table_of):
    with pytest.raises(InputError, match=r'"Cabo Verde" \(t.csv, line 2\) and "cabo  verde" \(t.csv, line 3\)'):
        table_of("c,x\nCabo Verde,1\ncabo  verde,2\n").codes(parse("c"))


@pytest.mark.parametrize("cell", ["Trawl", "trawl.", "tr\u200bawl"])
def test_a_filter_does_not_pass_over_a_lookalike(table_of, cell):
    with pytest.raises(InputError, match=r"differ only in .*line 3"):
        table_of(f"gear,x\ntrawl,1\n{cell},2\n", rows='gear == "trawl"')


def test_accents_and_headers_match_however_they_are_written(table_of):
    table = table_of("Home Port,net\nOlh\u00e3o,Net 1\nOlha\u0303o,Net 2\n")
    assert table.codes(parse("home_port"))[1] == ("Olh\u00e3o",)
    assert table.is_text(parse("net"))


def test_derived_columns_are_lazy_ordered_and_counted_on_the_whole_table(table_of):
    derive = {"x": "x * 10", "z": "x + log(y)", "k": "row_number(g)", "unused": "absent"}
    table = table_of(TEXT, rows="x != 40", derive=derive)
    assert table.columns == ("g", "x", "y", "day")
    assert table.numbers(parse("k")).tolist() == [1, 2]
    assert table.take(np.array([0])).numbers(parse("z")) == pytest.approx([90 + math.log(2)])
    assert table.take(np.array([1, 1, 0])).numbers(parse("k")).tolist() == [2, 2, 1]
    assert (table.has(parse("z + k")), table.has(parse("unused"))) == (True, False)


def test_a_chain_of_derived_columns_is_evaluated_once_each(table_of):
    derive = {"d0": "x"} | {f"d{i + 1}": f"(d{i} + d{i}) / 2 + 1" for i in range(400)}
    assert table_of(TEXT, derive=derive).numbers(parse("d400"))[2] == 401


def test_assign(table_of):
    table = table_of(TEXT, derive={"t": "x - 1", "u": "2 * t"})
    assert table.assign("X", "3").numbers(parse("u")).tolist() == [4, 4, 4]
    assert table.assign("t", np.array([1, 2, 3])).take(np.array([2])).numbers(parse("u")).tolist() == [6]
    assert table.assign("h", 2003.0).codes(parse("h"))[1] == ("2003",)
    assert table.assign("g", "NA").codes(parse("g"))[1] == ("NA",)
    assert table.numbers(parse("u")).tolist() == [6, 16, 0]


def test_a_new_table_may_supply_a_derived_column_in_place_of_its_inputs():
    data = DataSpec(derive=(("t", parse("year - 1985")), ("u", parse("2 * t"))), rows=parse("year > 3000"))
    given = load_new(data, pd.DataFrame({"t": [5]}))
    assert given.has(parse("u")) and given.numbers(parse("u")).tolist() == [10]
    assert load_new(data, pd.DataFrame({"t": [5], "year": [1986]})).numbers(parse("u")).tolist() == [2]


def test_a_new_table_may_hold_any_few_of_the_codes():
    table = load_new(DataSpec(), pd.DataFrame({"c": ["NA"] * 3, "area": ["27.1", "27.2", "27.9.a"]}))
    assert table.codes(parse("c"))[1] == ("NA",)
    assert table.codes(parse("area"))[1] == ("27.1", "27.2", "27.9.a")


def test_where(table_of):
    table = table_of("x\n" + "1\n" * 8)
    assert table.take(np.arange(2, 8)).where(np.ones(6, dtype=bool)) == "t.csv, lines 4, 5, 6 and 3 more"
    assert load(DataSpec(), pd.DataFrame({"x": [1, 2]})).where(np.array([1])) == "the data frame, row 2"


@pytest.mark.parametrize("stored", [list, lambda texts: pd.to_datetime(texts, format="ISO8601")])
def test_dates_give_numbers(stored):
    table = load(DataSpec(), pd.DataFrame({"d": stored(["1970-01-02", "2020-12-31 12:00", None]), "x": 1}))
    expected = {"days": [1, 18627.5], "year": [1970, 2020], "month": [1, 12], "day_of_year": [2, 366]}
    for function, values in expected.items():
        np.testing.assert_array_equal(table.numbers(parse(f"{function}(d)"), missing_ok=True), [*values, np.nan])
    with pytest.raises(InputError, match=r"days\(d\)"):
        table.take(np.arange(2)).numbers(parse("d"))


@pytest.mark.parametrize("text", ["01/02/2024", "2023-02-30", "2024"])
def test_a_doubtful_date_is_named(text):
    with pytest.raises(InputError, match=f"{text}.*year first"):
        load(DataSpec(), pd.DataFrame({"d": ["2024-01-01", text]})).numbers(parse("days(d)"))


@pytest.mark.parametrize("dtype", ["float32", "float64", "Float32"])
def test_a_stored_float_is_labelled_as_it_was_typed(dtype):
    table = load(DataSpec(), pd.DataFrame({"area": pd.Series([27.1, 3, -0.0], dtype=dtype)}))
    assert table.codes(parse("area"))[1] == ("0", "3", "27.1")
