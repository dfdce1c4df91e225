responses:
  y:
    formula: y ~ x
priors:
  a: normal(0, -1)
  b: uniform(1, 0)
  c: normal(0)
  d: pc(1, 0.1)
  e: norml(0, 1)
  f: normal(0, 1/0)
  g: 3
  h..i: flat
  j: precision(pc(above=1, prob=0.1))
