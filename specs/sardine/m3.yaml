title: Sardine landings, a latent autoregressive term beside independent errors (the bundled table is simulated)
extends: m1.yaml
responses:
  artisanal:
    formula: . ~ . + ar1(year | country, start=1985)
  industrial:
    formula: . ~ . + ar1(year | country, start=1985)
priors:
  rho: uniform(-1, 1)
  sd.ar1: uniform(0, 100)
