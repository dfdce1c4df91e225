"""What people bring from brms, lme4, sdmTMB, glmmTMB, mgcv and INLA that fishmodel lacks, and what to write instead."""

from __future__ import annotations

import re
from collections.abc import Iterable

from fishmodel.errors import InputError, Span, suggest

Advice = dict[str, tuple[str, str]]  # lower-case name -> (whose it is, the fix)


def _advice(*rows: tuple[str, str, str]) -> Advice:
    return {name: (owner, fix) for names, owner, fix in rows for name in names.split()}


FUNCTIONS = _advice(
    ("te ti t2", "mgcv", "use matern(x, y) for a surface, or s(x) + s(y) for separate curves"),
    ("bs ns", "R's splines package", "use s(x, k=10) or poly(x, 3)"),
    ("f", "INLA", "use (1 | g) for iid, ar1(time), rw1(time), or matern(x, y) for an SPDE field"),
    ("rw2", "INLA", "use s(time) for a smooth trend, or rw1(time)"),
    ("car sar besag bym bym2 icar", "brms or INLA", "use matern(x, y) on the areas' centres, or (1 | area)"),
    ("gp", "brms", "use matern(x, y) in two dimensions, and s(x) or ou(x) in one"),
    ("ar ma arma", "brms", "the one such process is AR(1): write errors: ar1(time | group)"),
    ("corar1 corcar1", "nlme", "write errors: ar1(time | group), or ou(time | group) for uneven times"),
    ("cosy unstr fcor cs us toep diag", "brms or glmmTMB", "use (1 + x | g), (1 + x || g) or ar1(time | g)"),
    ("mo", "brms", "monotonic effects are missing; use factor(x), or rw1(x) for ordered levels"),
    ("me mi", "brms", "covariates are taken as exact; for a response's known error use family: gaussian(se=column)"),
    ("mm mmc", "brms", "each row belongs to one level of a group; use (1 | g)"),
    ("gr", "brms", "write (1 + x | g), (1 + x || g) or (1 + x |id| g)"),
    ("mvbind mvbf bf", "brms", "give each response its own entry under responses"),
    ("cbind", "lme4", "write successes ~ ..., with family: binomial(trials=n)"),
    ("breakpt logistic", "sdmTMB", "use s(x), or I(min(x, 200)) for a known break"),
    ("c", "R", 'write a list in square brackets: ["a", "b"]'),
    ("as.factor as.character relevel ordered", "R", 'use factor(x) or factor(x, ref="level")'),
    ("as.numeric as.integer", "R", "columns of numbers are read as numbers; remove the call"),
    ("is.na", "R", "use missing(x)"),
    ("pmin pmax", "R", "use min(a, b) or max(a, b), which work row by row"),
    ("ceiling", "R", "use ceil(x)"),
    ("interaction paste paste0", "R", "write a:b in a formula"),
    ("mean sd", "R", "functions work row by row; use center(x) or scale(x) in a formula"),
    ("np.log ln", "other languages", "use log(x)"),
)
OPTIONS = _advice(
    ("s.bs s.m s.fx s.sp", "mgcv", "s(x, k=10) has one basis; for a cycle use sin() and cos(), for a group (1 | g)"),
    ("s.by", "mgcv", "use one s(x) for all rows, or rw1(x | g) for a curve in each group"),
    ("poly.raw", "R", "write the powers out: x + I(x^2)"),
    ("factor.levels factor.labels", "R", 'choose the baseline with ref="level"'),
    ("scale.center scale.scale", "R", "scale(x) centres and scales; center(x) only centres"),
    ("matern.nu matern.alpha matern.smoothness", "INLA", "the smoothness is always 1; remove it"),
    ("matern.mesh", "sdmTMB", "set the mesh under space: mesh:"),
    ("matern.anisotropy", "sdmTMB", "fields are isotropic; remove it"),
    ("matern.spatiotemporal", "sdmTMB", "write process=iid, ar1 or rw"),
    ("ar1.gr ar1.group ar1.replicate", "brms or INLA", "write ar1(time | group)"),
    ("group.constr", "INLA", "write sum_to_zero=true"),
)
FAMILIES = _advice(
    ("normal", "other packages", "use gaussian"),
    ("student t", "brms or INLA", "use student_t"),
    ("negbinomial nbinom2 nbinomial nb negbin", "other packages", "use negative_binomial, which is NB2"),
    ("nbinom1 quasipoisson compois", "glmmTMB or R", "use negative_binomial, or poisson with an effect for each row"),
    ("quasibinomial betabinomial beta_binomial", "R or brms", "use binomial with a group effect for each row"),
    ("tw", "mgcv", "use tweedie"),
    ("betar beta_family", "mgcv or glmmTMB", "use beta"),
    ("hurdle_gamma zigamma delta_poisson_link_gamma", "brms, glmmTMB or sdmTMB", "use delta_gamma"),
    ("hurdle_lognormal delta_poisson_link_lognormal", "brms or sdmTMB", "use delta_lognormal"),
    (
        "zero_inflated_poisson zero_inflated_negbinomial hurdle_poisson hurdle_negbinomial zeroinflatedpoisson1 zip "
        "truncated_poisson truncated_nbinom2 delta_truncated_nbinom2",
        "brms, INLA or sdmTMB",
        "counts have no zero-inflated or truncated form here; negative_binomial allows many zeros",
    ),
    ("gengamma delta_gengamma weibull inverse.gaussian", "sdmTMB, brms or R", "use gamma, lognormal or a delta form"),
    ("categorical multinomial cumulative dirichlet", "brms", "model each category as its own response"),
)
PRIORS = _advice(
    ("half_normal halfnormal half_cauchy halfcauchy half_t", "PyMC", "drop the half: priors are cut to the support"),
    ("dnorm", "JAGS", "use normal(mean, sd); the second argument is an sd, not a precision"),
    ("dunif dgamma dbeta dexp dt dlnorm", "JAGS", "use uniform, gamma, beta, exponential, student_t or lognormal"),
    ("loggamma", "INLA", "use precision(gamma(shape, rate))"),
    ("pc.prec pc_prec pc_matern", "INLA or sdmTMB", "use pc(above=, prob=) on an sd and pc(below=, prob=) on a range"),
    ("constant", "brms", "use fixed(value)"),
    ("horseshoe r2d2 lasso double_exponential", "brms", "use a narrow normal or student_t"),
    ("wishart inv_wishart dwish lkj_corr lkj_corr_cholesky", "Stan or JAGS", "use lkj(eta) on cor, and a prior on sd"),
)
KEYS = _advice(
    ("spatial", "sdmTMB", "add matern(x, y) to the formula"),
    ("spatiotemporal time share_range", "sdmTMB", "add matern(x, y, time=year, process=iid) to the formula"),
    ("time_varying extra_time", "sdmTMB", "add rw1(year) or ar1(year) to the formula; both run through missing years"),
    ("spatial_varying anisotropy", "sdmTMB", "fields are isotropic and enter the intercept only; remove it"),
    ("offset", "sdmTMB", "add offset(log(effort)) to the formula"),
    ("weights", "lme4", "use family: binomial(trials=n) or gaussian(se=column)"),
    ("ziformula zi hu", "glmmTMB or brms", "use family: delta_gamma or delta_lognormal"),
    ("dispformula", "glmmTMB", "a response has one dispersion; split it into responses with rows:"),
    ("random", "nlme", "add (1 | g) to the formula"),
    ("autocor", "brms", "write errors: ar1(time | group)"),
    ("rescor", "brms", "correlate the responses' group effects under correlations"),
    ("subset", "R", "use rows"),
    ("iter n.iter", "brms or JAGS", "use warmup and draws under fit"),
    ("burnin n.burnin", "JAGS", "use warmup under fit"),
    ("control", "brms", "set adapt_delta directly under fit"),
)

# Text at which the parser stopped -> (cause, fix).
_SPELLINGS = {
    r"[\u201c\u201d\u2018\u2019\u201e\u00ab\u00bb]": ("this is a curly quote", 'type straight quotes: "text"'),
    r"[\u2212\u2013\u2014]": ("this is a dash, not a minus sign", "type - instead"),
    r"[\u02dc\u223c\uff5e]": ("this only looks like a tilde", "type ~ instead"),
    r"[\"'`]": ("this quote is never closed, or is empty", "close it; in YAML, quote a value that holds ' #'"),
    r"&": ("& is R's spelling", "write and"),
    r"!(?!=)": ("! is R's spelling", "write not"),
    r"%in%": ("%in% is R's spelling", 'write x in ["a", "b"]'),
    r"%%|%/%": ("this is R's spelling", "write % for the remainder, and floor(a / b) for whole division"),
    r"\$|::": ("columns and functions take no prefix", "write the name alone"),
    r"\|\s*trials\b": ("brms's | trials() is not supported", "write family: binomial(trials=n)"),
    r"\|\s*se\b": ("brms's | se() is not supported", "write family: gaussian(se=column)"),
    r"\|\s*subset\b": ("brms's | subset() is not supported", "give the response a row filter"),
    r"\|\s*rate\b": ("brms's | rate() is not supported", "add offset(log(effort)) to the right side"),
    r"\|\s*(weights|cens|trunc|mi)\s*\(": (
        "brms's | weights(), cens(), trunc() and mi() are not supported",
        "weighting, censoring and truncation have no equivalent; rows with a missing response need no mi()",
    ),
    r"\|": ("a bar is out of place here", "put a group term in parentheses, as in (1 | g); for a condition write or"),
    r"=(?!=)": ("a single = is out of place here", "compare with ==, and write a formula with ~"),
    r"[<>]|[=!]=": ("comparisons cannot be chained", "write a < x and x < b"),
    r"#": ("a comment cannot stand inside a value", "move it to a line of its own, outside the value"),
    r",\d": ("a comma is out of place here", "write decimals with a point: 0.5"),
}


def unknown(kind: str, name: str, known: Iterable[str], advice: Advice, span: Span | None) -> InputError:
    """Refuses another package's name as such, and anything else as a likely slip."""
    if found := advice.get(name.casefold()):
        return InputError(f"the {kind} {name}, from {found[0]}, is not supported", found[1], span)
    return InputError(f"unknown {kind} {name}", suggest(name, known), span)


def misspelling(rest: str) -> tuple[str, str] | None:
    return next((advice for pattern, advice in _SPELLINGS.items() if re.match(pattern, rest)), None)
