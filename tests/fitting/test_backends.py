"""What is said of each back end before a fit."""

import pytest

import fishmodel
from fishmodel import choices
from fishmodel.backends import fitting, support
from tests.conftest import ROOT


def test_every_back_end_that_can_be_asked_for_has_a_function():
    assert set(choices.BACKENDS) == set(fitting.BACKENDS)


def test_a_built_in_back_end_has_none_of_stans_limits(monkeypatch):
    monkeypatch.setattr(support, "MAX_SAMPLED_NODES", 10)
    spec = ROOT / "specs/survey/survey.yaml"
    with pytest.raises(fishmodel.InputError, match="Stan samples a field on at most"):
        fishmodel.check(spec, backend="stan")
    (line,) = fishmodel.check(spec, backend="laplace").plan
    assert line.startswith("integrate out") and line.endswith("by Laplace's method")
