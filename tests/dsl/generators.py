"""Seeded makers of valid specs, and of damage to them."""

import json
import re

from fishmodel.dsl import LINKS
from fishmodel.dsl.quoting import dotted, quote, quote_name

NAMES = [
    *["x", "depth", "year", "g", "Sepal.Length", "année", "null", "NO", "in", "or", "pi", "true", "family", "2006"],
    *["27.10", "sea temp", "a`b", 'say "x"', "it's", "a #b", "*/", "two\nlines", "tab\t", "c:\\n", "a: b", "[x", "~"],
    *["f(x, y)", "(0,5]", "<<", "-", "鰯", "a,b", "a\u2028b", "🐟"],
]
PRIORS = [
    *["normal(-1, 1/30)", "student_t(3, 0, sd=2.5)", "cauchy(0, 5)", "uniform(-1, 1)", "exponential(2)", "lkj(2)"],
    *["precision(gamma(1, 5e-5))", "variance(inv_gamma(2, 1))", "pc(above=1, prob=0.1)", "pc(prob=.5, below=3)"],
    *["flat", "fixed(-0.25)", "beta(2, 2)", "lognormal(0, sqrt(2))"],
]
FRAGMENTS = [
    *"()[]{}|~.,:=+-*/^%#&!`'\"\\\t\n \0<>?@$;01",
    *["||", "null", "- ", ": ", "\n  ", "&a ", "*a", "<<: ", "---\n", "!!", "1e999", "\u201c", "\u00a0", "\\U99999999"],
    *[" in ", " not ", " and ", "factor(", "s(", "ar1(", "offset(", "I(", "name=", "link=", "range=", "delta_gamma"],
    *["\nremove ", "\nresponse ", "\nwhere ", "\nextends ", "\nextends: ", "_presence", "\\ud800", "|-\n", ">\n", "[]"],
]


def expression(rng, depth=3):
    if depth == 0 or rng.random() < 0.2:
        name = rng.choice(NAMES)
        return rng.choice([quote_name(name), quote_name(name), quote(name), "27.10", "1e-3", "pi", "TRUE"])
    a, b = expression(rng, depth - 1), expression(rng, depth - 1)
    operator = rng.choice(["+", "-", "*", "/", "^", "**", "%", "==", "!=", "<", ">=", "and", "or"])
    calls = [f"log({a})", f"min({a}, {b})", f"boxcox({a}, lambda=-0.5)", f"row_number({a})"]
    others = [f"-({a})", f"not ({a})", f'({a}) in [1, -2, "a"]', f"({a}) not in []"]
    return rng.choice([f"({a}) {operator} ({b})"] * 6 + calls + others)


def formula(rng):
    y, a, b, c, g, h, t, name = map(quote_name, rng.sample(NAMES, 8))
    fixed = [f"{a}*{b}", f"({a} + {b} + {c})^2", f"{b}/{c}", f"{c}:{a}", f"I({expression(rng)})", "0", "1"]
    fixed += [f"factor({a}, ref={quote(rng.choice(NAMES))})", f"poly(scale({b}), 2)", f"offset(log({c}))"]
    terms = [f"(1 + {a} | {g}/{h})", f"(0 + {b} || {h}, sum_to_zero=true)", f"(1 |id| site, name={name})", f"s({a})"]
    terms += [f"ar1({t} | {g}:{h}, start=-3, step=0.5)", f"rw1({t})", f"ou({t} | {g})"]
    terms += [f"matern({a}, {b}) + matern({a}, {b}, time={t}, process=ar1, range=matern)"]
    parts = rng.sample(fixed, rng.randint(1, 4)) + rng.sample(terms, rng.randint(0, 3))
    return f"log({y}) ~ {' + '.join(parts)} + (1 + x | fleet)"


def some(rng, entries):
    return {key: value for key, value in entries.items() if rng.random() < 0.6}


def valid_spec(rng):
    """YAML text in flow style, written without the code under test."""
    responses, members = {}, []
    for name in rng.sample(NAMES, rng.randint(1, 3)):
        family = rng.choice(list(LINKS))
        entry = {"formula": formula(rng), "family": "binomial(trials=n)" if family == "binomial" else family}
        responses[name] = entry | some(rng, {"rows": expression(rng), "link": rng.choice(LINKS[family])})
        if family == "gaussian":
            responses[name] |= some(rng, {"errors": "ar1(year | g, start=1985)"})
        if family.startswith("delta"):
            responses |= some(rng, {f"{name}_presence": {"formula": ". ~ . - (1 + x | fleet) + z"}})
            name += "_positive"
        members += [dotted((name, "fleet", "Intercept")), dotted((name, "fleet", f"x[{rng.choice(NAMES)}]"))]
    data = {"file": "../sub dir/t.csv", "sheet": rng.choice(NAMES), "separator": "tab", "decimal": ",", "header": "3"}
    data |= {"missing": rng.sample([*NAMES, ""], rng.randint(0, 2)), "text": rng.choice(NAMES), "thousands": " "}
    data |= {"longer": {"columns": ["2006..2016", rng.choice(NAMES)], "names": "n", "values": rng.choice(NAMES)}}
    data |= {"derive": {name: expression(rng) for name in rng.sample(NAMES, 2)}, "rows": expression(rng)}
    mesh = rng.choice([{"max_edge": ["4", "16"], "offset": "5", "cutoff": "0"}, {"nodes": "n", "triangles": "t"}])
    optional = {
        "title": rng.choice(NAMES),
        "data": some(rng, data),
        "space": some(rng, {"crs": "EPSG:4326", "mesh": mesh}),
        "correlations": {rng.choice(NAMES): members},
        "priors": {dotted(tuple(rng.sample(NAMES, rng.randint(1, 3)))): rng.choice(PRIORS) for _ in range(3)},
        "fit": some(rng, {"backend": "jags", "form": "plain", "warmup": "0", "adapt_delta": "0.95"}),
    }
    return json.dumps({"responses": responses, **some(rng, optional)}, ensure_ascii=False).replace("\u2028", "\\u2028")


def mutate(rng, text):
    for _ in range(rng.choice([1, 1, 2, 4])):
        pieces = re.findall(rng.choice([r"(?s).", r"\w+|\W", r"\w+|\W", r".*\n?"]), text) or [""]
        at, other = rng.randrange(len(pieces)), rng.choice(pieces)
        fragment = rng.choice(FRAGMENTS)
        pieces[at] = rng.choice(["", other, other + pieces[at], fragment, fragment + pieces[at], pieces[at].upper()])
        text = "".join(pieces)
    return text
