data:
  longer: {columns: 2006..2016}
  encoding: klingon
space:
  mesh: {nodes: nodes.csv, cutoff: 2}
responses:
  y:
    formula: y ~ x
