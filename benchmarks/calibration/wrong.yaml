title: A deliberately wrong model for data from m2, which ignores the autocorrelation
extends: m2.yaml
responses:
  artisanal: {errors: null}
  industrial: {errors: null}
