space crs = EPSG:32609
mesh max_edge = [10, 40],
  cutoff = 5   # km

response cod:
  density ~ poly(depth, 2) +   # a dome
  matern(X, Y)
  + matern(X, Y, time=year, process=ar1, range=matern)
  family tweedie

prior coef.poly(depth, 2)[1] ~ student_t(3, 0, 1/4)
fit backend = laplace
