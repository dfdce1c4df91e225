responses:
  y:
    formula: y ~ (x || g) + (1 | h)
correlations:
  a: [y.g.Intercept, y.h.Intercept]
  b: [y.g.Intercept, yy.g.x, y.x]
  c: [y.g.x]
