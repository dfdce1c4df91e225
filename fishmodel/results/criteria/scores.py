"""Every criterion of one fit, with the reason for each that is withheld."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fishmodel.arrays import Floats, Ints
from fishmodel.errors import listing
from fishmodel.model.describe import stated_priors
from fishmodel.results.criteria.conditional import Conditional
from fishmodel.results.criteria.evidence import Estimate, Evidence
from fishmodel.results.criteria.observed import Observed
from fishmodel.results.criteria.reduced import informed
from fishmodel.results.fit import Fit

WITHHELD = Estimate(np.nan, np.nan)
NOTABLE_ERROR = 2.0  # in deviance
WAIC_GAP = (4.0, 0.2)  # from LOO, in deviance and as a share of LOO's penalty, past which DIC and WAIC flatter a fit

Groups = tuple[Ints, tuple[str, ...]]  # each observation's code, and the levels


@dataclass(frozen=True)
class Scores:
    """On the common scale. `pointwise` has each observation's share of dic, ped, waic and elpd_loo."""

    mean_deviance: float
    p_dic: float
    pointwise: dict[str, Floats]
    evidence: Estimate
    cpo: dict[str, Estimate]
    flattered: bool
    notes: list[str]  # each follows the fit's name


def _pointwise(found: Conditional, observed: Observed, jacobian: Floats, notes: list[str]) -> dict[str, Floats]:
    deviance = -2 * (found.mean + jacobian)
    shares = {
        "dic": deviance + 2 * (found.plug_in - found.mean),
        "ped": deviance + found.optimism[0],
        "waic": -2 * (found.waic + jacobian),
        "elpd_loo": found.loo + jacobian,
    }
    if found.doubtful.any():
        shares["ped"] = shares["elpd_loo"] = np.full(len(observed), np.nan)
        notes.append(
            "elpd_loo and ped are withheld: the other observations say too little about some to leave them out, "
            f"and the Pareto k stays high ({observed.table.where(found.doubtful)})."
        )
        return shares
    if found.high_k:
        how = "exactly" if observed.model.gaussian else "by Laplace's approximation"
        again = f", and for {found.refitted} the parameters were sampled again" * bool(found.refitted)
        notes.append(
            f"the Pareto k was high for {found.high_k:,} of {len(observed):,} observations, so to leave those out "
            f"the latent values were integrated out {how}{again}."
        )
    if found.unbounded:
        shares["ped"] = np.full(len(observed), np.nan)
        notes.append(
            f"ped is withheld: the noise of {listing(each.name for each in found.unbounded)} may be near zero, "
            "so the penalty, which grows with its precision, has an infinite mean."
        )
    elif not np.isfinite(shares["ped"]).all():
        notes.append("ped is withheld: some observations alone decide their means, so the penalty has no useful bound.")
    elif (error := np.sqrt(found.optimism[1].sum())) > NOTABLE_ERROR:
        notes.append(f"the penalty of ped is simulated, with a Monte Carlo error of about {error:.0f}.")
    return shares


def _log_evidence(evidence: Evidence, shift: float, notes: list[str]) -> Estimate:
    priors = stated_priors(evidence.fit.model)
    if flat := [name for name, each in priors.items() if each.flat]:
        notes.append(f"log_evidence is withheld: it is undefined under the flat priors of {listing(flat, 4)}.")
    elif defaults := [name for name, each in priors.items() if each.prior.default]:
        notes.append(
            "log_evidence is withheld: it depends on the priors' widths, and default priors were scaled to the data. "
            f"State priors for {listing(defaults, 4)}."
        )
    elif evidence.whole.corrected.reliable:
        return evidence.whole.corrected.plus(Estimate(shift, 0))
    elif (rough := evidence.whole.estimate).reliable:
        notes.append(
            f"log_evidence is withheld: Laplace's approximation gives {rough.value + shift:.1f}, but its error could "
            "not be measured, because the weights of the latent values have a high Pareto k."
        )
    else:
        notes.append("log_evidence is withheld: too few of its importance weights were effective.")
    return WITHHELD


def _cpo(
    evidence: Evidence, observed: Observed, groups: Groups, jacobian: Floats, notes: list[str]
) -> dict[str, Estimate]:
    """p(group | the rest) = p(all) / p(the rest)."""
    (codes, levels), whole, found = groups, evidence.whole, {}
    remarks: dict[str, list[str]] = {}
    for code, level in enumerate(levels):
        rest = evidence.without(observed.by_response(codes == code))
        if rest is None:
            ratio, remark = WITHHELD, "is withheld, because the other groups leave a flat prior with no data"
        elif whole.corrected.reliable and rest.corrected.reliable:
            ratio, remark = whole.corrected.plus(rest.corrected, -1), ""
        elif whole.estimate.reliable and rest.estimate.reliable:
            ratio, remark = whole.estimate.plus(rest.estimate, -1), "is Laplace's approximation, uncorrected"
        else:
            ratio, remark = WITHHELD, "is withheld, because too few importance weights were effective"
        found[level] = ratio.plus(Estimate(jacobian[codes == code].sum(), 0))
        remarks.setdefault(remark, []).append(level)
        if rest and informed(rest.marginal.model) < informed(observed.model):
            remark = "rests on the prior alone for a coefficient that only this group informs"
            remarks.setdefault(remark, []).append(level)
    notes += [f"log_cpo {remark}: {listing(where)}." for remark, where in remarks.items() if remark]
    return found


def score(fit: Fit, observed: Observed, jacobian: Floats, groups: Groups | None, seed: int) -> Scores:
    """Each criterion has its own random stream, so no figure depends on what else was asked for."""
    notes: list[str] = []
    with np.errstate(all="ignore"):
        evidence = Evidence(fit, seed)
        found = Conditional(observed, evidence)
        pointwise = _pointwise(found, observed, jacobian, notes)
        log_evidence = _log_evidence(evidence, jacobian.sum(), notes)
        cpo = _cpo(evidence, observed, groups, jacobian, notes) if groups else {}
    gap, penalty = (2 * np.sum((each - found.loo)[~found.doubtful]) for each in (found.waic, found.mean))
    if flattered := bool(gap > max(WAIC_GAP[0], WAIC_GAP[1] * penalty)):
        notes.append(
            f"dic and waic (*) flatter it, as it bends to single observations: waic is {gap:,.0f} below -2 elpd_loo."
        )
    deviance, p_dic = -2 * np.sum(found.mean + jacobian), 2 * np.sum(found.plug_in - found.mean)
    return Scores(deviance, p_dic, pointwise, log_evidence, cpo, flattered, notes)
