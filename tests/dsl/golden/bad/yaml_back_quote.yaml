responses:
  r1:
    formula: `catch (t)` ~ x
