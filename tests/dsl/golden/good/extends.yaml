extends: base.yaml
data:
  derive: {u: null}
responses:
  y:
    formula: . ~ . - u - (1 | g) + s(t)
  z:
    formula: log(.) ~ . + depth
    errors: null
priors:
  sd.g: null
fit: {chains: 8}
