"""Reading users' tables, and evaluating column expressions on them."""

from fishmodel.tables.loading import load, load_new
from fishmodel.tables.sources import Source
from fishmodel.tables.storage import restore, store, write_csv
from fishmodel.tables.table import Table

__all__ = ["Source", "Table", "load", "load_new", "restore", "store", "write_csv"]
