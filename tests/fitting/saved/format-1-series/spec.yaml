title: Simulated series, with every kind of term that is not a field
data:
  file: data.csv
  separator: ','
  decimal: .
  header: 1
  missing: []
  text: [area]
  derive:
    t: year - 2000
responses:
  a:
    formula: log(a) ~ 1 + poly(t, 2) + offset(log(hours)) + s(depth, k=5) + (1 + scale(t) |id| area)
    family: gaussian
    errors: ar1(year | area, start=1999)
  b:
    formula: b ~ 1 + gear + (1 |id| area) + (1 | gear:area, sum_to_zero=true) + rw1(year) + ou(depth)
    family: gaussian
priors:
  b.coef.gear: student_t(4, 0, 1)
  b.sd.rw1: fixed(0.3)
fit:
  backend: jags
  chains: 2
  warmup: 50
  draws: 10
  thin: 1
  seed: 1
  adapt_delta: 0.85
