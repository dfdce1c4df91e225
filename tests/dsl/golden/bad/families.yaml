responses:
  r1:
    formula: y ~ x
    family: poison
  r2:
    formula: y ~ x
    family: binomial
  r3:
    formula: y ~ x
    family: gamma(link=inverse)
  r4:
    formula: y ~ x
    family: poisson
    errors: ar1(t)
  r5:
    formula: y ~ x
    family: beta(link=logit)
    link: probit
