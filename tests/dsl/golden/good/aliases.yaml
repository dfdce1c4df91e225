responses:
  a: &shared
    formula: log(tonnes) ~ t + (1 + t |trend| country)
    rows: sector == "a"
  b:
    <<: *shared
    rows: sector == "b"
