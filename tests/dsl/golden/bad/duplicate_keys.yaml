responses:
  y:
    formula: y ~ x
    formula: y ~ z
    Family: gamma
    family: poisson
priors:
  sd.g: flat
  sd.`g`: flat
