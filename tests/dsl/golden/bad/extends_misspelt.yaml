extend: ../good/base.yaml
responses:
  y:
    formula: . ~ . + x
