title: Sardine: model 1
responses:
  y:
    formula: y ~ x
