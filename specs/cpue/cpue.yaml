# The sets are invented, and the catches were drawn from this model, with the parameters in values.csv:
#   fishmodel simulate cpue.yaml --values values.csv --seed 1 -o simulated.csv
title: Simulated longline logbooks, standardised catch per 1,000 hooks
data:
  file: sets_simulated.csv
  derive:
    depth_km: depth / 1000 - 0.8
responses:
  catch:
    formula: catch_kg ~ 0 + factor(year) + season + depth_km + (1 | vessel) + offset(log(hooks / 1000))
    family: delta_gamma
priors:
  coef: normal(0, 2)
  catch_positive.coef.year: normal(4, 3)   # log kg per 1,000 hooks
  sd: pc(above=1.5, prob=0.05)
fit: {backend: laplace}
