titel: Sardines
formula: y ~ x
data:
  fiel: a.csv
  file:
responses:
  y:
    formula: y ~ x
    familly: poisson
fit:
  chains: four
  backend: stna
  draws: 1,000
  iter: 2000
