responses:
  density:
    formula: density ~ 0 + factor(year) + offset(log(area)) + (1 | vessel) + matern(X, Y)
    family: delta_lognormal(link=cloglog)
  density_presence:
    formula: . ~ . - matern(X, Y)
  density_positive:
    formula: . ~ . + s(depth, k=5)
