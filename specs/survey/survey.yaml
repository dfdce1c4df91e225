# The stations are invented, and the catches were drawn from this model, with the parameters in values.csv:
#   fishmodel simulate survey.yaml --values values.csv --seed 1 -o simulated.csv
title: Simulated trawl survey, with a field for each year
data:
  file: tows_simulated.csv
  derive:
    log_depth: log(depth / 150)
space:
  crs: none                     # x_km and y_km are plain coordinates
  mesh: {max_edge: [13, 50], cutoff: 6, offset: [8, 30]}
responses:
  catch:
    formula: >
      catch_kg ~ 0 + factor(year) + log_depth + I(log_depth^2) + offset(log(swept_km2))
      + matern(x_km, y_km) + matern(x_km, y_km, time=year, range=matern)
    family: tweedie
priors:
  coef: normal(0, 2)
  coef.year: normal(5, 3)       # log kg per km2, at 150 m
  sd: pc(above=2, prob=0.05)
  range: pc(below=20, prob=0.05)
fit: {backend: laplace}
