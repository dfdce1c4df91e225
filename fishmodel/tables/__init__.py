"""Reading users' tables, and evaluating column expressions on them."""

from fishmodel.tables.loading import load, load_new
from fishmodel.tables.parts import contents, detached, split
from fishmodel.tables.sources import Source
from fishmodel.tables.storage import restore, store, write_csv
from fishmodel.tables.table import Table

__all__ = ["Source", "Table", "contents", "detached", "load", "load_new", "restore", "split", "store", "write_csv"]
