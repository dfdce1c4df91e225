"""Small fits for the tests of `compare`."""

import yaml

import fishmodel


def fitted(table, responses, priors=None, backend="laplace", data=None, **settings):
    """`responses` is one formula, one response's keys, or a mapping of responses."""
    responses = {"formula": responses} if isinstance(responses, str) else responses
    spec = {"responses": {"y": responses} if "formula" in responses else responses}
    spec |= {name: section for name, section in (("priors", priors), ("data", data)) if section}
    return fishmodel.fit(fishmodel.parse_spec(yaml.safe_dump(spec)), data=table, backend=backend, seed=1, **settings)


def row(comparison, place=0):
    return comparison.criteria.iloc[place]


def said(comparison):
    return "\n".join(comparison.notes)
