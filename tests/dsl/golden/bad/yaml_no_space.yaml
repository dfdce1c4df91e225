data:
  file:a.csv
responses:
  y:
    formula: y ~ x
