title: A simulated survey, with a delta family and fields
data:
  file: data.csv
  separator: ','
  decimal: .
  header: 1
  missing: []
space:
  crs: EPSG:4326
  mesh:
    max_edge: [40, 80]
    offset: [5, 60]
responses:
  catch:
    formula: kg ~ 1 + factor(year) + matern(lon, lat) + matern(lon, lat, time=year, process=ar1, range=matern)
    family: delta_gamma
  catch_presence:
    formula: kg ~ 1 + factor(year) + matern(lon, lat)
fit:
  backend: laplace
  chains: 1
  draws: 20
  seed: 1
