responses:
  r1:
    formula: y ~ x^2 + 2*x + lgo(z)
  r2:
    formula: y ~ .
  r3:
    formula: y ~ depth - dpeth
  r4:
    formula: y ~ x:(1 | g)
  r5:
    formula: scale(y) ~ log(factor(x))
  r6:
    formula: 2006 ~ x
  r7:
    formula: y ~ "x" + (x > 3)
