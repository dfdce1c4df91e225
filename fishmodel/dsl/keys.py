"""The table of a spec's keys, from which the checker and the editors' schema both work."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from fishmodel.choices import BACKENDS, FORMS
from fishmodel.dsl import values
from fishmodel.dsl.document import Scalar
from fishmodel.dsl.expressions import read_expression
from fishmodel.dsl.families import LINKS
from fishmodel.dsl.priors import DISTRIBUTIONS, read_reference
from fishmodel.dsl.quoting import dotted
from fishmodel.dsl.values import Json, Value, integer, number, one_of


@dataclass(frozen=True)
class Section:
    """Fixed keys, each with its shape and description."""

    keys: dict[str, tuple[Shape, str]]


@dataclass(frozen=True)
class Named:
    """Entries that the user names; two spellings with one `canonical` form are one name."""

    entry: Shape
    canonical: Callable[[Scalar], str] = values.TEXT.convert


Shape = Value | Section | Named


def shape_of(parent: Section | Named, name: str) -> Shape:
    return parent.entry if isinstance(parent, Named) else parent.keys[name][0]


def _code(*examples: str) -> Value:
    return replace(values.CODE, schema={**values.CODE.schema, "examples": list(examples)})


EXPRESSION = Value(read_expression)
LONGER = Section(
    {
        "columns": (values.COLUMN_RUNS, "The columns to stack: names, or a run such as 2006..2016."),
        "names": (values.TEXT, "The new column that holds their names."),
        "values": (values.TEXT, "The new column that holds their values."),
    }
)
DATA = Section(
    {
        "file": (values.PATH, "The table, relative to this file."),
        "sheet": (values.TEXT, "The sheet of a workbook."),
        "separator": (values.SEPARATOR, "The mark between cells, or the word tab."),
        "decimal": (values.DECIMAL, "The decimal mark."),
        "thousands": (values.THOUSANDS, "The mark that groups digits."),
        "encoding": (values.ENCODING, "The text encoding, such as cp1252."),
        "header": (integer(1, 10**6), "The line that holds the column names, counting from 1."),
        "missing": (values.SPELLINGS, "The spellings of a missing value."),
        "text": (values.NAMES, "Columns that are labels, whatever they look like."),
        "longer": (LONGER, "Turns one column per year into one row per year."),
        "derive": (Named(EXPRESSION), "New columns, as name: expression."),
        "rows": (EXPRESSION, "The condition that rows must meet to be kept."),
    }
)
MESH = Section(
    {
        "max_edge": (number(most=2), "The longest triangle edge: one length, or [inner, outer]."),
        "cutoff": (number(zero=True), "Points closer than this share a node."),
        "offset": (number(zero=True, most=2), "How far the mesh reaches past the data: one length, or [inner, outer]."),
        "min_angle": (number(), "The smallest angle of a triangle, in degrees; at most 30."),
        "nodes": (values.PATH, "A table of a ready-made mesh's nodes."),
        "triangles": (values.PATH, "A table of its triangles."),
    }
)
SPACE = Section(
    {
        "crs": (
            values.TEXT,
            "The coordinates' reference system, such as EPSG:4326, or none. With one, lengths are km.",
        ),
        "mesh": (MESH, "The mesh that carries the fields; built automatically if left out."),
    }
)
RESPONSE = Section(
    {
        "formula": (_code("y ~ 1 + x + (1 | g)", ". ~ . + ar1(year)"), "response ~ terms, as in R and lme4."),
        "rows": (EXPRESSION, "The condition that picks this response's rows from a long table."),
        "family": (_code(*LINKS), "The response's distribution; gaussian by default."),
        "link": (_code(*sorted({link for links in LINKS.values() for link in links})), "The family's link."),
        "errors": (_code("ar1(year | g)"), "A process that replaces a gaussian response's independent noise."),
    }
)
FIT = Section(
    {
        "backend": (one_of("backend", *BACKENDS), "The engine."),
        "form": (one_of("form", *FORMS), "fast integrates latent terms out; plain declares them all."),
        "chains": (integer(1, 256), "The number of chains."),
        "warmup": (integer(0, 10**8), "Warm-up iterations in each chain."),
        "draws": (integer(1, 10**8), "Draws kept from each chain."),
        "thin": (integer(1, 10**6), "Keep one iteration in this many."),
        "seed": (integer(0, 2**31 - 1), "The random seed."),
        "adapt_delta": (number(below=1), "Stan's target acceptance rate."),
    }
)
CORRELATIONS = Named(Value(read_reference, {"type": "string"}, most=math.inf))
PRIORS = Named(
    _code(*(f"{name}({', '.join(parameters)})" for name, parameters in DISTRIBUTIONS.items())),
    lambda key: dotted(read_reference(key).parts),
)
SPEC = Section(
    {
        "title": (values.PROSE, "A title for reports."),
        "extends": (values.PATH, "The spec that this one changes, relative to this file."),
        "data": (DATA, "The table, and how to read and prepare it."),
        "space": (SPACE, "Coordinates and mesh for matern() terms."),
        "responses": (Named(RESPONSE), "What is modelled, as name: settings."),
        "correlations": (CORRELATIONS, "Jointly normal group effects, as name: [response.group.effect, ...]."),
        "priors": (PRIORS, "Priors, as parameter: distribution."),
        "fit": (FIT, "The back end and its settings."),
    }
)


def schema() -> Json:
    """A JSON Schema of YAML specs. No key is required and any may be null, since a spec may extend another."""
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": "fishmodel spec", **_schema(SPEC)}


def _schema(shape: Shape) -> Json:
    match shape:
        case Section(keys):
            properties = {name: {"description": text, **_nullable(inner)} for name, (inner, text) in keys.items()}
            return {"type": "object", "properties": properties, "additionalProperties": False}
        case Named(entry):
            return {"type": "object", "additionalProperties": _nullable(entry)}
        case Value(most=1):
            return dict(shape.schema)
    bound = {"maxItems": shape.most} if shape.most < math.inf else {}
    return {"anyOf": [dict(shape.schema), {"type": "array", "items": dict(shape.schema), **bound}]}


def _nullable(shape: Shape) -> Json:
    return {"anyOf": [_schema(shape), {"type": "null"}]}
