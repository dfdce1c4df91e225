title: Poisson counts with vessel effects
data:
  file: tows.csv                # invented
responses:
  fish:
    family: poisson
    formula: fish ~ 1 + depth + offset(log(hours)) + (1 | vessel)
priors:
  coef.Intercept: normal(0.5, 0.7)
  coef.depth: normal(0, 0.4)
  sd: normal(0, 0.7)
fit: {chains: 2, draws: 1000}
