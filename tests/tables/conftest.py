import pytest

from fishmodel.dsl import parse_expression
from fishmodel.dsl.spec import DataSpec
from fishmodel.tables import load


@pytest.fixture
def table_of(tmp_path):
    """Loads text or bytes as a file; `rows` and `derive` are given as source text."""

    def table_of(content, rows=None, derive=(), **keys):
        path = tmp_path / "t.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        derive = tuple((name, parse_expression(text)) for name, text in dict(derive).items())
        return load(DataSpec(file=path, rows=rows and parse_expression(rows), derive=derive, **keys))

    return table_of
