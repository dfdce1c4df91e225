responses:
  total catch:
    formula: '`catch (t)` ~ `in` * Sepal.Length + (1 | `port name`)'
    family: Gamma(link="log")
priors:
  '`total catch`.coef.size[very large]': normal(mean=0, sd=2)
