responses:
  y: {formula: y ~ s(x, k=5)}
priors: {coef: normal(0, 10), sd: normal(0, 10)}
