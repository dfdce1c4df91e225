data:
  derive:
    a: x > 1 & y > 1
    b: x %in% c(1, 2)
    c: is.na(x)
    d: 1 < x < 2
    e: x in [Spain]
    f: x * 0,5
  rows: year = 2000
responses:
  y:
    formula: y ~ x
