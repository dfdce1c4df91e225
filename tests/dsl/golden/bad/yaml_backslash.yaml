data:
  file: "C:\data\landings.csv"
responses:
  y:
    formula: y ~ x
