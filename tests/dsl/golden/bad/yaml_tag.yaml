responses:
  y:
    formula: y ~ x
    rows: !missing(x)
