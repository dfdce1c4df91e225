extends: ../good/base.yaml
responses:
  zz:
    errors: ar1(year)
priors:
  sd.h: null
