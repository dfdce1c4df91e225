responses:
  y:
    formula: y ~ x
    rows: "a" == sector
