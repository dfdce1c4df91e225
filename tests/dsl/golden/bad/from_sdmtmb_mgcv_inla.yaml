responses:
  r1:
    formula: y ~ te(a, b) + s(a, b) + s(x, bs="cc") + s(x, by=g)
  r2:
    formula: y ~ f(year, model="ar1") + breakpt(depth)
    family: nbinom2
    spatiotemporal: iid
priors:
  sigma: loggamma(1, 0.00005)
