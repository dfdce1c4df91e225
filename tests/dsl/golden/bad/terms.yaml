responses:
  r1:
    formula: y ~ (1 | g) + (x | g)
  r2:
    formula: y ~ ar1(t) + ar1(t | g)
  r3:
    formula: y ~ matern(x, z, range=matern)
  r4:
    formula: y ~ s(x, k=3) + ou(t, step=0)
  r5:
    formula: y ~ matern(x, z, process=ar1)
  r6:
    formula: y ~ (0 | g) + (1 | a + b)
  r7:
    formula: y ~ (1 | g, sum_to_zro=true)
