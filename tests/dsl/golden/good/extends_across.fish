extends "extends.yaml"
remove responses.z
remove priors.coef
remove fit.seed

response y: . ~ . + ar1(year)
  family negative_binomial
