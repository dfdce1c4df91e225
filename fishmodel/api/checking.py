"""Checking a spec against its table, with no engine."""

from __future__ import annotations

from dataclasses import dataclass

from fishmodel.api.inputs import SpecLike, as_model, name_of
from fishmodel.backends.support import engine_plan
from fishmodel.dsl.spec import FieldTerm
from fishmodel.errors import Problem
from fishmodel.model import Model
from fishmodel.model.describe import equations, stated_priors
from fishmodel.model.doubts import doubts
from fishmodel.model.observations import own_rows
from fishmodel.plan import Explicit, Plan
from fishmodel.tables import Source
from fishmodel.text import columns, counted, printable

MANY_SAMPLED = 5_000  # latent values


@dataclass(frozen=True, eq=False, repr=False)
class Checked:
    model: Model
    plan: list[str]
    warnings: list[Problem]

    def _rows(self) -> list[str]:
        model, lines = self.model, [f"{self.model.table.source}: {counted(len(self.model.table), 'row')}"]
        for response in model.responses:
            left_out = len(own_rows(response.observed.spec, model.table)) - len(response)
            lines.append(f"{response.name}: {len(response):,} observed" + f", {left_out:,} left out" * (left_out > 0))
        if space := model.space:
            width, height = (space.sites.max(axis=0) - space.sites.min(axis=0)).tolist()
            extent = f"{width:.4g} by {height:.4g} {space.projection.unit}"
            lines.append(f"the sites span {extent}, on a mesh of {len(space.mesh.nodes):,} nodes")
        return lines

    def warning_text(self) -> str:
        return printable("\n\n".join(each.render("warning") for each in self.warnings))

    def __repr__(self) -> str:
        spec, priors = self.model.spec, stated_priors(self.model).items()
        sections = {
            "Data": self._rows(),
            "Model": equations(self.model),
            "Priors": columns([[name, f"~ {p.prior}", "(default)" * p.prior.default] for name, p in priors]),
            f"Plan for {spec.fit.backend}": self.plan,
        }
        lines = [f"{name_of(spec)}: {spec.title}" if spec.title else name_of(spec)]
        for heading, own in sections.items():
            lines += ["", heading, *(f"  {line}" for line in own)]
        return printable("\n".join([*lines, "", self.warning_text()]).rstrip())


def slowness(plan: Plan) -> list[Problem]:
    """A warning where the sampler must move a field, or very many latent values."""
    model, asked = plan.model, plan.model.spec.fit
    if not isinstance(plan, Explicit) or not (model.space or model.size > MANY_SAMPLED):
        return []
    sampled = f"{model.size:,} latent values" + ", with a field among them" * bool(model.space)
    cause = f"{asked.backend} will be slow: it must sample {sampled}, because {plan.reason}"
    fix = "use --backend laplace, which integrates them out" + " approximately" * (not model.gaussian)
    terms = [term for response in model.spec.responses for term in response.formula.terms]
    span = next((term.span for term in terms if isinstance(term, FieldTerm)), model.spec.responses[0].formula.span)
    return [Problem(cause, fix + ", or --form fast" * (asked.form == "plain"), span)]


def check(spec: SpecLike, data: Source | None = None, **settings: object) -> Checked:
    """Validates a spec and its table. Printed, the result gives the rows, equations, priors, plan and warnings."""
    model = as_model(spec, data, **settings)
    if (plan := engine_plan(model)) is None:
        how = "exactly" if model.gaussian else "by Laplace's method"
        return Checked(model, [f"integrate out {counted(model.size, 'latent value')} {how}"], doubts(model))
    return Checked(model, plan.describe(), doubts(model) + slowness(plan))
