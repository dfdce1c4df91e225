title: A Gaussian response with a Matern field
data:
  file: sites.csv               # invented
space:
  crs: none
  mesh: {max_edge: [2, 5], cutoff: 1, offset: [1, 3]}
responses:
  density:
    formula: density ~ 1 + depth + matern(x, y)
priors:
  coef: normal(0, 1)
  sigma: lognormal(-0.7, 0.4)
  sd.matern: lognormal(0, 0.4)
  range: lognormal(1.6, 0.4)
fit: {chains: 2, draws: 1000}
