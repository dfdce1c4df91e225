responses:
  y:
    formula: >
      y ~ x
      + lgo(z)
    rows: "port == \"a\" and sqr(x) > 1"
