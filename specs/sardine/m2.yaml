title: Sardine landings, autoregressive errors (the bundled table is simulated)
extends: m1.yaml
responses:
  artisanal:
    errors: ar1(year | country, start=1985)
  industrial:
    errors: ar1(year | country, start=1985)
priors:
  rho: uniform(-1, 1)
