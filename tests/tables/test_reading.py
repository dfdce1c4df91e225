import datetime
import gzip
import re

import arro3.core
import arro3.io
import numpy as np
import openpyxl
import pandas as pd
import pytest
import rdata
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fishmodel.dsl import parse_expression as parse
from fishmodel.dsl.spec import DataSpec, Longer
from fishmodel.errors import InputError
from fishmodel.tables import limits, load

CLEAN = "country,year,tonnes,depth\nNA,1985,170.33,1.242\nNO,1986,,0.987\nPT,1987,-2.5,1.100\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": SEMICOLONS,
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": "Landings, by country, 2020\n\n" + CLEAN,
    "padded title": "Landings;;;\n;;;\n" + SEMICOLONS,
    "comment": "# a, b, c, d, e\n" + CLEAN,
    "separator line": "sep=;\n" + SEMICOLONS,
    "notes": CLEAN + "\nSource: logbooks\nProvisional\n",
    "empty rows and columns": "".join(f",{line},,\n,,,,,,\n\n" for line in CLEAN.splitlines()),
    "padding": CLEAN.replace(",", "\u00a0 , "),
    "padded quotes": re.sub(r"[^,\n]+", r' "\g<0>" ', CLEAN),
    "row names": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "upper case": CLEAN.upper(),
    "minus sign": CLEAN.replace("-", "\u2212"),
    **{f"missing as {na}": CLEAN.replace(",,", f",{na},") for na in ["NA", "n/a", "#N/A", "NULL", "NaN", "-", "."]},
}


def assert_clean(table):
    codes, levels = table.codes(parse("country"))
    assert (codes.tolist(), levels) == ([0, 1, 2], ("NA", "NO", "PT"))
    assert table.codes(parse("year"))[1] == ("1985", "1986", "1987")
    assert [table.is_text(parse(name)) for name in ("country", "year", "tonnes")] == [True, False, False]
    np.testing.assert_array_equal(table.numbers(parse("tonnes"), missing_ok=True), [170.33, np.nan, -2.5])
    assert table.numbers(parse("depth")).tolist() == [1.242, 0.987, 1.1]


@pytest.fixture
def frame():
    columns = [["NA", "NO", "PT"], [1985.0, 1986.0, 1987.0], [170.33, np.nan, -2.5], [1.242, 0.987, 1.1]]
    return pd.DataFrame(dict(zip(["country", "year", "tonnes", "depth"], columns, strict=True)))


@pytest.mark.parametrize("way", SAVED)
def test_text_saved_in_any_usual_way(table_of, way):
    assert_clean(table_of(SAVED[way]))


@pytest.mark.parametrize(
    ("content", "message", "keys", "expected"),
    [
        ("g;x\na;1,234\nb;12\n", r'line 2: x has "1,234".*data\.decimal', {"decimal": ","}, [1.234, 12]),
        ('g,x\na,"1,234"\nb,12\n', r'thousands: "," reads it as 1234', {"thousands": ","}, [1234, 12]),
        ("g;x\n0,5;1.234\n1;12\n", r'thousands: "." reads it as 1234', {"thousands": "."}, [1234, 12]),
        ("g;x\na;1.234\nb;12\n", r'decimal: "." reads it as 1.234', {"decimal": "."}, [1.234, 12]),
        ("g;x\na;1.234,5\nb;2,5\n", r'thousands: "." reads it as 1234.5', {"thousands": "."}, [1234.5, 2.5]),
        ("g;x\na;1\u00a0234,5\nb;2\n", r'thousands: " " reads it as 1234.5', {"thousands": " "}, [1234.5, 2]),
        ("g,x\na,-999\nb,2\n", r"line 2.*data\.missing", {"missing": ("-999",)}, [np.nan, 2]),
        ("g,x\na,-999\nb,2\n", r"line 2.*data\.missing", {"missing": ("NA",)}, [-999, 2]),
        ("g,x\na,lost\nb,2\n", r'line 2.*"lost".*data\.missing', {"missing": ("lost",)}, [np.nan, 2]),
        ("g,x\na,1\né,2\n".encode("cp1252"), r"line 3.*data\.encoding", {"encoding": "cp1252"}, [1, 2]),
        ("g,x\na,1\n".encode("utf-16-le"), r"data\.encoding", {"encoding": "utf-16-le"}, [1]),
        ("g  x\na  1\n", r"data\.separator", {"separator": " "}, [1]),
        ("Landings,2020\ng,x\na,1\n", r"no column x.*line 1.*data\.header", {"header": 2}, [1]),
        ("g,x\na,1\nb,2\nTotal,3\n", r"line 4.*sum.*data\.rows", {"rows": 'g != "Total"'}, [1, 2]),
    ],
)
def test_a_doubt_names_the_key_that_settles_it(table_of, content, message, keys, expected):
    with pytest.raises(InputError, match="(?s)" + message):
        table_of(content).numbers(parse("x"), missing_ok=True)
    np.testing.assert_array_equal(table_of(content, **keys).numbers(parse("x"), missing_ok=True), expected)


@pytest.mark.parametrize("cells", ["1 2 x 4", "0 0 0 x", "1 2 <LOD <LOD <LOD", "5% 6% 7%", "$5 $6", "1 inf", "1 1_0"])
def test_numbers_never_become_a_factor_silently(table_of, cells):
    content = "x\n" + cells.replace(" ", "\n")
    with pytest.raises(InputError, match=r"(?s)t\.csv, line.*data\.text"):
        table_of(content).is_text(parse("x"))
    assert table_of(content, text=("x",)).is_text(parse("x"))


def test_a_stray_word_is_no_level_but_can_be_filtered_out(table_of):
    content = "year,x\n2001,1\nall,2\n2002,3\n"
    with pytest.raises(InputError, match='line 3: year is a column of numbers, but has "all"'):
        table_of(content).codes(parse("year"))
    assert table_of(content, rows='year > 2001 and year != "all"').numbers(parse("x")).tolist() == [3]


def test_na_among_names_is_missing_unless_declared_text(table_of):
    content = "gear,x\ntrawl,1\nNA,2\nNone,3\n"
    with pytest.raises(InputError, match=r"(?s)line 3: gear is missing.*data\.text"):
        table_of(content).codes(parse("gear"))
    assert table_of(content, text=("gear",)).codes(parse("gear"))[1] == ("NA", "None", "trawl")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b,a\n1,2,3\n", "more than one column named a"),
        ("a,b\n1,2\n3,4,5\n6,7\n", 'line 3: 3 cells where the header has 2, starting with "3"'),
        ("a,b,,\n1,2,,\n3,4,5,,\n6,7,,\n", "line 3: 5 cells"),
        ('a,b,c\n"x\ny",2,3\n4,5\n6,7,8\n', "line 4: 2 cells where the header has 3"),
        ('a,b\n1,"2\n3,4\n', "line 2: cannot split"),
    ],
)
def test_broken_files(table_of, content, message):
    with pytest.raises(InputError, match=message):
        table_of(content)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.rds", "t.RData"])
def test_a_file_that_is_absent_or_not_what_its_name_says(tmp_path, name):
    with pytest.raises(InputError, match="there is no file"):
        load(DataSpec(), tmp_path / name)
    (tmp_path / name).write_text(CLEAN)
    with pytest.raises(InputError, match=f"{name} (cannot be read|is an R workspace)"):
        load(DataSpec(), tmp_path / name)


def test_data_frame(frame):
    table = load(DataSpec(), frame.set_index("year"))
    frame.loc[0, "tonnes"] = 0
    assert_clean(table)
    assert table.frame()["depth"].dtype == float
    assert load(DataSpec(), frame.astype({"year": "category"})).is_text(parse("year"))


def test_workbook(tmp_path, frame):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    sheet = book.create_sheet("Landings")
    for row in [[], ["Landings"], [], list(frame.columns), *frame.replace(np.nan, None).to_numpy().tolist()]:
        sheet.append([None, *row])
    book.save(path)
    assert_clean(load(DataSpec(), path))
    for row in ["day", "x"], [datetime.datetime(2020, 1, 2), 1], [datetime.datetime(2020, 1, 3), "#DIV/0!"]:
        book["Sheet"].append(row)
    book.save(path)
    with pytest.raises(InputError, match=r"(?s)several sheets: Sheet, Landings.*data\.sheet"):
        load(DataSpec(), path)
    with pytest.raises(InputError, match="sheet Landings, row 6: tonnes is missing"):
        load(DataSpec(sheet="landings"), path).numbers(parse("tonnes"))
    other = load(DataSpec(sheet="Sheet"), path)
    assert other.codes(parse("day"))[1] == ("2020-01-02", "2020-01-03")
    with pytest.raises(InputError, match=r"row 3.*#DIV/0!"):
        other.numbers(parse("x"), missing_ok=True)


def test_a_sheet_of_notes_is_passed_over_but_a_column_of_numbers_is_not(tmp_path, frame):
    def save(other):
        with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
            pd.DataFrame({"Read me": other}).to_excel(book, sheet_name="First", index=False)
            frame.to_excel(book, index=False)
        return DataSpec(file=tmp_path / "t.xlsx")

    assert load(save(["Exported in 2020", "Weights are in kg"])).columns == tuple(frame.columns)
    with pytest.raises(InputError, match="several sheets"):
        load(save([1, 2]))


def test_parquet(tmp_path, frame):
    columns = {name: arro3.core.Array.from_numpy(frame[name].to_numpy()) for name in frame.columns[1:]}
    columns["country"] = arro3.core.Array(list(frame["country"]), arro3.core.DataType.string())
    arro3.io.write_parquet(arro3.core.Table.from_pydict(columns), tmp_path / "t.parquet")
    assert_clean(load(DataSpec(), tmp_path / "t.parquet"))


@pytest.mark.parametrize("compression", [None, "gzip", "bzip2", "xz"])
def test_rds(tmp_path, frame, compression):
    rdata.write_rds(tmp_path / "t.rds", frame.astype({"country": "category"}), compression=compression)
    assert_clean(load(DataSpec(), tmp_path / "t.rds"))


def test_longer(table_of):
    longer = Longer((("2006", "2008"),), "year", "tonnes")
    table = table_of("c,2008,note,2007,2006\nPT,3,n,2,1\nES,6,n,0 c,4\n", longer=longer)
    assert table.columns == ("c", "note", "year", "tonnes")
    assert table.numbers(parse("year")).tolist() == [2006, 2007, 2008] * 2
    assert table.take(np.arange(4)).numbers(parse("tonnes")).tolist() == [1, 2, 3, 4]
    with pytest.raises(InputError, match=r'line 3, under 2007: tonnes .* "0 c"'):
        table.numbers(parse("tonnes"))
    with pytest.raises(InputError, match="second column named year"):
        table_of("year,2006,2008\n1,2,3\n", longer=longer)


def test_ices_catches_load_as_downloaded(shared):
    rows = parse('country == "PT" and area == 27.9 and species == "BSF" and year == 2006')
    table = load(DataSpec(longer=Longer((("2006", "2016"),), "year", "tonnes"), rows=rows), shared / "ices/catches.csv")
    assert table.numbers(parse("tonnes")).tolist() == [2736.6]
    assert table.is_text(parse("area"))


@pytest.mark.parametrize("name", ["sardine/landings_simulated.csv", "scabbardfish/hauls.csv"])
def test_study_tables_from_a_european_spreadsheet(shared, table_of, name):
    text = (shared / name).read_text().replace(",", ";").replace(".", ",")
    table = table_of("\ufeffTable 1\r\n\r\n" + text.replace("\n", ";;\r\n"))
    for column, expected in pd.read_csv(shared / name).items():
        if table.is_text(parse(column)):
            codes, levels = table.codes(parse(column))
            assert [levels[code] for code in codes] == expected.tolist()
        else:
            assert table.numbers(parse(column)).tolist() == expected.tolist()


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_limits(table_of, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match="more than the limit"):
        table_of(CLEAN)


def test_the_size_limit_holds_once_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    (tmp_path / "t.rds").write_bytes(gzip.compress(bytes(2000)))
    with pytest.raises(InputError, match="more than the limit"):
        load(DataSpec(), tmp_path / "t.rds")


@settings(
    derandomize=True, deadline=None, max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.text(alphabet="x1.,;\t\n\r\"' #-eNA\u00b2\u0663", max_size=30))
def test_any_text_gives_a_table_or_a_message(table_of, text):
    try:
        table = table_of("x,y\n" + text)
        codes, _ = table.codes(parse("x"))
        assert len(codes) == len(table.numbers(parse("x"))) == len(table.frame())
    except InputError as error:
        assert "t.csv" in str(error)
