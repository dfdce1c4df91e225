responses:
  y:
    formula: y ~ x
    family: delta_gamma
  y_presence:
    formula: z ~ x
