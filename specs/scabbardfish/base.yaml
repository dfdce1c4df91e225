# What m01 to m11 share; each replaces the right side. An inherited prior is dropped from a model that lacks its parameter.
title: Simulated black scabbardfish hauls
data:
  file: hauls.csv
  derive:
    depth_km: depth / 1000
space:
  crs: EPSG:4326                # lon and lat are degrees; every length is then in km
responses:
  catch:
    formula: boxcox(catch_kg, 0.5) ~ 1 + depth_km + (1 | tonnage, sum_to_zero=true) + matern(lon, lat)
priors:
  coef: normal(0, 31.62)
  sigma: precision(gamma(1, 0.00005))
  sd.tonnage: precision(gamma(0.5, 45))
  sd.matern: pc(above=10, prob=0.01)
  range: pc(below=30, prob=0.2)
