import pytest

from fishmodel.dsl import constant, parse_expression, parse_spec
from fishmodel.dsl.printing import interaction_text
from fishmodel.dsl.spec import FieldTerm, GroupTerm, Interaction, ProcessTerm, SmoothTerm
from fishmodel.dsl.syntax import Binary, Call, Column, Items, Number, Unary, columns_of, dotted

g, h, t, x = map(Column, "ghtx")
ONE = Interaction(())


def responses(right, *clauses):
    return parse_spec("\n".join([f"response y: y ~ {right}", *clauses]), syntax="fish").responses


@pytest.mark.parametrize(
    ("right", "expanded"),
    [
        ("a", "1 a"),
        ("0 + a", "a"),
        ("a - 1", "a"),
        ("-1 + a", "a"),
        ("0 + a + 1", "1 a"),
        ("a:b + c + b:a", "1 c a:b"),
        ("a*b*c", "1 a b c a:b a:c b:c a:b:c"),
        ("a*b - a", "1 b a:b"),
        ("a*b*c - c:b:a", "1 a b c a:b a:c b:c"),
        ("(a + b + c)^2", "1 a b c a:b a:c b:c"),
        ("(a + b):(c + d)", "1 a:c a:d b:c b:d"),
        ("a/b/c", "1 a a:b a:b:c"),
        ("(a + b)/c", "1 a b a:b:c"),
        ("a/(b + c)", "1 a a:b a:c"),
        ("a:b*c", "1 c a:b a:b:c"),
        ("a:a + I(a**2)", "1 a I(a^2)"),
        ("factor(a, ref=b) + poly(scale(c), degree=2)", '1 factor(a,ref="b") poly(scale(c),2)'),
    ],
)
def test_the_algebra_is_that_of_r(right, expanded):
    fixed = responses(right)[0].formula.fixed
    assert [interaction_text(term).replace(" ", "") for term in fixed] == expanded.split()


def test_terms_and_their_default_names():
    right = (
        "(t | g/h) + (0 + x || g) + ou(t | g:h, start=-2) + s(x) + matern(g, h) + matern(g, h, time=t, range=matern)"
    )
    assert responses(right)[0].formula.terms == (
        GroupTerm("g", (ONE, Interaction((t,))), (g,)),
        GroupTerm("g:h", (ONE, Interaction((t,))), (g, h)),
        GroupTerm("g", (Interaction((x,)),), (g,), correlated=False),
        ProcessTerm("ou", "ou", t, (g, h), start=-2),
        SmoothTerm("s_x", x),
        FieldTerm("matern", g, h),
        FieldTerm("matern_t", g, h, t, "iid", "matern"),
    )


def test_a_delta_response_keeps_groups_in_both_parts_and_offsets_in_one():
    presence, positive = responses("offset(x) + (1 | g)", "family delta_gamma", "link probit", "where t > 0")
    assert [(r.name, r.whole, r.family.name, r.family.link, r.formula.offsets) for r in (presence, positive)] == [
        ("y_presence", "y", "bernoulli", "probit", ()),
        ("y_positive", "y", "gamma", "log", (x,)),
    ]
    assert presence.formula.terms == positive.formula.terms == (GroupTerm("g", (ONE,), (g,)),)
    assert presence.rows == positive.rows == Binary(">", t, Number(0))


@pytest.mark.parametrize("text", ["-2^2", "2^3^2", "2^-1", "1 - 2 - 3", "8 / 4 / 2", "1 + 2 * 3^2", "-(1 - 3) * -2"])
def test_precedence_agrees_with_python(text):
    assert constant(parse_expression(text)) == eval(text.replace("^", "**"))


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("LOG( tonnes )", "log(tonnes)"),
        ("(a - b) - (c - d)", "a - b - (c - d)"),
        ("(-a)**2 + -(a**2)", "(-a)^2 + -a^2"),
        ("(not (a or b)) AND (c == 27.10)", "not (a or b) and c == 27.10"),
        ("not(`a` in ['NO'])", 'a not in ["NO"]'),
        ("`sea temp` + `pi` * pi + order + index", "`sea temp` + `pi` * pi + order + index"),
    ],
)
def test_expressions_print_canonically(typed, printed):
    assert str(parse_expression(typed)) == printed


def test_expression_trees():
    assert parse_expression("x not in [true]") == Unary("not", Binary("in", x, Items((Number(1),))))
    assert parse_expression("pi") == Call("pi", ())
    assert columns_of(parse_expression('ifelse(g == "h", row_number(t), -x)')) == {"g", "t", "x"}


@pytest.mark.parametrize(
    ("parts", "name"),
    [
        (("catch", "coef", "tonnage[very large]"), "catch.coef.tonnage[very large]"),
        (("y", "coef", "boxcox(x, 0.5)"), "y.coef.boxcox(x, 0.5)"),
        (("cor", "level[a,b]"), "cor.level[a,b]"),
        (("sea trout", "coef", "Sepal.Length"), "`sea trout`.coef.`Sepal.Length`"),
    ],
)
def test_parameter_names_are_prior_keys(parts, name):
    assert dotted(parts) == name
    fish = parse_spec(f"response y: y ~ 1\nprior {name} ~ flat", syntax="fish")
    yaml = parse_spec(f"responses: {{y: {{formula: y ~ 1}}}}\npriors:\n  '{name}': flat")
    assert fish.priors[0].key.parts == yaml.priors[0].key.parts == parts
