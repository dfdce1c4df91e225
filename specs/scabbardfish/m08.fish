# The model of m08.yaml, written out in full.
title "Simulated black scabbardfish hauls, random tonnage effects and a spatial field"

data "hauls.csv"
let depth_km = depth / 1000     # for the models that add depth
space crs = "EPSG:4326"         # lon and lat are degrees; every length is then in km

response catch: boxcox(catch_kg, 0.5) ~ 1
  + (1 | tonnage, sum_to_zero=true)
  + matern(lon, lat)

prior coef ~ normal(0, 31.62)
prior sigma ~ precision(gamma(1, 0.00005))
prior sd.tonnage ~ precision(gamma(0.5, 45))
prior sd.matern ~ pc(above=10, prob=0.01)
prior range ~ pc(below=30, prob=0.2)
