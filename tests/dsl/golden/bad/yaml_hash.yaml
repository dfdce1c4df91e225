responses:
  y:
    formula: y ~ x
    rows: port == "dock #2"
