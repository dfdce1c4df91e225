title: NO
data:
  sheet: 27.10
  missing: [NA, null, -999, ""]
  rows: area == 27.10 and country not in ["NO", 'NA']
  longer: {columns: 2006..2016, names: year, values: tonnes}
responses:
  y:
    formula: y ~ x
