"""The language: YAML or .fish text -> a checked Spec. Nothing here needs data."""

from fishmodel.dsl.arguments import constant
from fishmodel.dsl.conversion import convert
from fishmodel.dsl.expressions import FUNCTIONS
from fishmodel.dsl.families import LINKS
from fishmodel.dsl.keys import schema
from fishmodel.dsl.reading import parse_expression, parse_spec, read_spec, with_settings
from fishmodel.dsl.writing import to_yaml

__all__ = [
    "FUNCTIONS",
    "LINKS",
    "constant",
    "convert",
    "parse_expression",
    "parse_spec",
    "read_spec",
    "schema",
    "to_yaml",
    "with_settings",
]
