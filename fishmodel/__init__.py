"""Bayesian fisheries models from short spec files: `fishmodel.fit("m3.yaml", data=frame).summary()`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fishmodel.api.batches import fit_many as fit_many
    from fishmodel.api.calibrating import calibrate as calibrate
    from fishmodel.api.checking import check as check
    from fishmodel.api.compiling import compile as compile
    from fishmodel.api.examples import init as init
    from fishmodel.api.exploring import explore as explore
    from fishmodel.api.fitting import fit as fit
    from fishmodel.api.simulating import simulate as simulate
    from fishmodel.backends.engines import doctor as doctor
    from fishmodel.dsl import convert as convert
    from fishmodel.dsl import parse_spec as parse_spec
    from fishmodel.dsl import schema as schema
    from fishmodel.errors import FishmodelError as FishmodelError
    from fishmodel.errors import InputError as InputError
    from fishmodel.results.criteria import compare as compare
    from fishmodel.results.fit import Fit as Fit
    from fishmodel.results.fit import load as load
    from fishmodel.results.fit import summary as summary
    from fishmodel.results.prediction import index as index
    from fishmodel.results.prediction import predict as predict
    from fishmodel.results.report import report as report

# Each name is imported when it is first used, so that `fishmodel --help` loads no numerical library.
_HOMES = {
    "api.batches": ("fit_many",),
    "api.calibrating": ("calibrate",),
    "api.checking": ("check",),
    "api.compiling": ("compile",),
    "api.examples": ("init",),
    "api.exploring": ("explore",),
    "api.fitting": ("fit",),
    "api.simulating": ("simulate",),
    "backends.engines": ("doctor",),
    "dsl": ("convert", "parse_spec", "schema"),
    "errors": ("FishmodelError", "InputError"),
    "results.criteria": ("compare",),
    "results.fit": ("Fit", "load", "summary"),
    "results.prediction": ("index", "predict"),
    "results.report": ("report",),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"fishmodel.{home}"), name)
    raise AttributeError(f"fishmodel has no {name}")


def __dir__() -> list[str]:
    return __all__
