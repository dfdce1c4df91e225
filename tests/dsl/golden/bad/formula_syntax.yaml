responses:
  r1:
    formula: y ~ (1 | g
  r2:
    formula: y ~ x +
  r3:
    formula: y ~ sea temp
  r4:
    formula: y = x
  r5:
    formula: y + x
  r6:
    formula: y ~ 1 | g
  r7:
    formula: y ~ x)
  r8:
    formula: y ~ x – 1
