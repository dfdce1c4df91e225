title: "Sardines"
data my file.csv
where x > 1
response y: y ~ x + lgo(z)
  famly poisson
  rows x > 1
z ~ x
prior coef = normal(0, 1)
prior sd ~ normal(0, 1
fit chians = 4
fit seed = 1, seed = 2
response y
