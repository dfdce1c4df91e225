"""A merged document -> the checked Spec."""

from __future__ import annotations

from typing import Any

from fishmodel.dsl import keys
from fishmodel.dsl.correlations import check_correlations
from fishmodel.dsl.document import Item, Mapping, Scalar
from fishmodel.dsl.outline import Outline
from fishmodel.dsl.priors import read_prior
from fishmodel.dsl.responses import read_responses
from fishmodel.dsl.spec import (
    CorrelationSpec,
    DataSpec,
    FitSpec,
    Longer,
    MeshSpec,
    PriorSpec,
    ResponseSpec,
    SpaceSpec,
    Spec,
)
from fishmodel.dsl.values import Value
from fishmodel.errors import InputError


class Checker:
    """Faults go to the outline's problems; the Spec means something only if there are none."""

    def __init__(self, outline: Outline) -> None:
        self.outline, self.problems = outline, outline.problems

    def spec(self, root: Mapping) -> Spec:
        def section(name: str) -> Mapping:
            found = root.values.get(name)
            return found if isinstance(found, Mapping) else Mapping(root.span)

        responses: tuple[ResponseSpec, ...] = ()
        blocks, found = self.correlations(section("correlations")), len(self.problems.found)
        with self.problems.gather():
            responses = read_responses(section("responses"), self.outline)
        if len(self.problems.found) == found and self.outline.is_sound("responses"):
            with self.problems.gather():
                if responses:
                    check_correlations(blocks, responses)
                elif () not in self.outline.damaged:
                    fix = "add a response with a formula, or extend a spec that has one"
                    raise InputError("the spec has no responses", fix, root.span)
        title = root.values.get("title")
        return Spec(
            responses,
            title.text if isinstance(title, Scalar) else "",
            self.data(self.section(section("data"), keys.DATA, ("data",))),
            self.space(self.section(section("space"), keys.SPACE, ("space",))),
            blocks,
            self.priors(section("priors")),
            FitSpec(**self.section(section("fit"), keys.FIT, ("fit",))),
        )

    def section(self, mapping: Mapping, shape: keys.Section, path: tuple[str, ...]) -> dict[str, Any]:
        """The keyword arguments of the section's record."""
        return {"span": mapping.span, **self.entries(mapping, shape, path)}

    def entries(self, mapping: Mapping, shape: keys.Section | keys.Named, path: tuple[str, ...]) -> dict[str, Any]:
        read = {}
        for name, item in mapping.values.items():
            with self.problems.gather():
                read[name] = self.value(item, keys.shape_of(shape, name), (*path, name))
            if name not in read:
                self.outline.damaged.add((*path, name))
        return read

    def value(self, item: Item, shape: keys.Shape, path: tuple[str, ...]) -> Any:
        if isinstance(shape, Value):
            return shape.read(item)
        assert isinstance(item, Mapping)
        if isinstance(shape, keys.Named):
            return tuple(self.entries(item, shape, path).items())
        return self.section(item, shape, path) if item.values else None

    def data(self, data: dict[str, Any]) -> DataSpec:
        if data.get("decimal", ".") not in ".,":
            self.problems.add(f"the decimal mark cannot be {data['decimal']}", 'write "." or ","', data["span"])
        if "thousands" in data and data["thousands"] == data.get("decimal"):
            self.problems.add("decimal and thousands are the same mark", "change one", data["span"])
        if not (longer := data.pop("longer", None)) or not self.outline.is_sound("data", "longer"):
            return DataSpec(**data)
        if absent := [key for key in keys.LONGER.keys if not longer.get(key)]:
            fix = "give all three, such as columns 2006..2016, names year and values tonnes"
            self.problems.add(f"longer needs {' and '.join(absent)}", fix, longer["span"])
            return DataSpec(**data)
        if longer["names"] == longer["values"]:
            self.problems.add("longer gives names and values the same column", "rename one", longer["span"])
        return DataSpec(**data, longer=Longer(**longer))

    def space(self, space: dict[str, Any]) -> SpaceSpec:
        if space.get("crs", "").lower() == "none":
            space["crs"] = "none"
        if not (mesh := space.pop("mesh", None)):
            return SpaceSpec(**space)
        files, given = {"nodes", "triangles"}, mesh.keys() - {"span"}
        if given & files and given != files and self.outline.is_sound("space", "mesh"):
            fix = "give both files and nothing else, or only settings; null removes an inherited key"
            self.problems.add("a ready-made mesh takes exactly nodes and triangles", fix, mesh["span"])
        return SpaceSpec(**space, mesh=MeshSpec(**mesh))

    def correlations(self, section: Mapping) -> tuple[CorrelationSpec, ...]:
        blocks = self.entries(section, keys.CORRELATIONS, ("correlations",))
        return tuple(CorrelationSpec(name, members, span=section.keys[name].span) for name, members in blocks.items())

    def priors(self, section: Mapping) -> tuple[PriorSpec, ...]:
        priors = []
        for name, value in self.entries(section, keys.PRIORS, ("priors",)).items():
            with self.problems.gather():
                priors.append(read_prior(section.keys[name], value))
        return tuple(priors)
