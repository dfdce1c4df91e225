responses:
  y:
    formula: y ~ x
   family: poisson
