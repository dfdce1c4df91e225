title: Two correlated responses with latent autoregressive terms
extends: m2.yaml
responses:
  artisanal:
    formula: . ~ . + ar1(year | country, start=2001)
    errors: null
  industrial:
    formula: . ~ . + ar1(year | country, start=2001)
    errors: null
priors:
  sd.ar1: lognormal(-0.7, 0.4)
