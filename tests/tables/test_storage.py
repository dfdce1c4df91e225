import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fishmodel.dsl import parse_expression as parse
from fishmodel.dsl.spec import DataSpec
from fishmodel.errors import InputError
from fishmodel.tables import load, load_new, restore, store, write_csv

FORMULAS = ["=1+1", "+x", "-x", "@x", "'=y", "a;=1", "'s-Hertogenbosch", 'two\n"lines" ,']


def answers(table, name):
    """What each use of a column gives, leaving out those that are refused."""
    uses = {
        "is_text": table.is_text,
        "numbers": lambda expr: np.nan_to_num(table.numbers(expr, missing_ok=True), nan=12345).tobytes(),
        "codes": lambda expr: (table.codes(expr)[0].tolist(), table.codes(expr)[1]),
        "missing": lambda _: table.mask(parse(f"missing({name})")).tolist(),
    }
    found = {}
    for key, use in uses.items():
        try:
            found[key] = use(parse(name))
        except InputError:
            continue
    return found


def test_a_filtered_table_is_restored_exactly(tmp_path):
    frame = pd.DataFrame(
        {
            "area": ["27.9.a", "27.9.b", "27.8.c", "27.10", "27.1"],
            "country": ["NO", "PT", "ES", "NA", "NA"],
            "class": pd.Categorical([1, 1, 2, 2, 10]),
            "x": np.random.default_rng(1).normal(size=5) * 1e-7,
            "single": np.array([0.1, 0.2, 0.3, 0.4, np.nan], dtype="float32"),
            "flag": [True, False, True, True, False],
        }
    )
    data = DataSpec(derive=(("k", parse("row_number() + row_number(class)")),), rows=parse('country == "NA"'))
    table = load(data, frame)
    restored = restore(stored := store(table, tmp_path / "data.csv"))
    assert restored.columns == table.columns
    assert restored.numbers(parse("k")).tolist() == [6, 6]
    assert restored.numbers(parse("x")).tolist() == frame["x"][3:].tolist()
    assert restored.is_text(parse("area"))
    for name in frame:
        assert answers(restored, name) == answers(load(stored), name) == answers(table, name)


CELLS = st.one_of(
    st.sampled_from([*FORMULAS, "", "NA", "NO", "none", "-", "true", "1,5", "1.234", "27.10", "2.0", "'12", "'", None]),
    st.floats(),
    st.text(alphabet="a1.,-='\" \r", max_size=4),
)


@settings(
    derandomize=True, deadline=None, max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.lists(CELLS, min_size=1, max_size=6), st.integers(1, 6), st.sampled_from([(), ("x",)]))
def test_any_subset_of_any_column_is_restored(tmp_path, cells, count, text):
    data = DataSpec(text=text)
    table = load(data, pd.DataFrame({"x": cells}, dtype=object)).take(np.arange(len(cells))[:count])
    assert answers(table, "x").items() <= answers(restore(store(table, tmp_path / "data.csv")), "x").items()


@pytest.mark.parametrize("write", [write_csv, lambda frame, path: store(load(DataSpec(), frame), path)])
def test_text_stays_text_in_a_spreadsheet(tmp_path, write):
    write(pd.DataFrame({"=h": FORMULAS, "x": -1.5, "typed": "-2"}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        rows = list(csv.reader(file))
    assert [row[0] for row in rows[:5]] == ["'=h", "'=1+1", "'+x", "'-x", "'@x"]
    assert rows[1][1:] == ["-1.5", "-2"]
    assert '"a;=1"' in (tmp_path / "t.csv").read_text()


@pytest.mark.parametrize("read", [load, load_new])
def test_written_labels_are_read_back(tmp_path, read):
    write_csv(pd.DataFrame({"=h": pd.Categorical(FORMULAS), "x": -1.5}), tmp_path / "t.csv")
    table = read(DataSpec(), tmp_path / "t.csv")
    codes, levels = table.codes(parse("`=h`"))
    assert [levels[code] for code in codes] == FORMULAS


def test_a_path_that_cannot_be_written(tmp_path):
    with pytest.raises(InputError, match="cannot write"):
        write_csv(pd.DataFrame({"x": [1]}), tmp_path / "absent" / "t.csv")
