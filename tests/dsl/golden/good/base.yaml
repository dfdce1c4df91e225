data:
  file: tables/hauls.csv
  derive: {t: year - 2000, u: t^2}
responses:
  y:
    formula: y ~ t + u + (1 | g, sum_to_zero=true) + offset(log(hours))
    family: poisson
  z:
    formula: z ~ 0 + t
    errors: rw1(year | g)
priors:
  coef: normal(0, 5)
  sd.g: exponential(1)
fit: {chains: 2, seed: 7}
