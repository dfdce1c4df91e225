response a: y ~ x +
response b: y | se(s) ~ x
  where port == “a”
correlate level: a.g.Intercept, b.g.Intercept
