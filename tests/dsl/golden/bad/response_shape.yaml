responses:
  y: y ~ x
  z:
    family: poisson
