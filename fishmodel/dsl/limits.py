"""How large a spec may be. Each limit is far above real use, and is there so that a runaway input stops quickly."""

MAX_SPEC_CHARACTERS = 100_000  # a spec and all that it extends, with YAML aliases written out
MAX_EXTENDS_DEPTH = 16
MAX_YAML_NESTING = 10
MAX_YAML_ALIASES = 200
MAX_EXPRESSION_NESTING = 100  # levels of operators and calls; the sum that makes up a formula is exempt
MAX_RESPONSES = 200
MAX_FORMULA_TERMS = 1000  # of one formula, once `*`, `/` and `^` are expanded
MAX_EXPANSION_STEPS = 200_000  # terms formed along the way, over the whole spec
MAX_INTERACTION_ORDER = 12
MAX_GROUP_EFFECTS = 50  # terms before the bar of one group term
MAX_PROBLEMS = 50  # errors reported at once
