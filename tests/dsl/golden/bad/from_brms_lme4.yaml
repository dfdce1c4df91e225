responses:
  r1:
    formula: y | trials(n) ~ x
  r2:
    formula: y | weights(w) ~ x
  r3:
    formula: cbind(s, f) ~ gp(x) + mo(z) + ar(t, g)
  r4:
    formula: y ~ (1 | mm(a, b))
    family: zero_inflated_poisson
priors:
  coef: horseshoe(1)
