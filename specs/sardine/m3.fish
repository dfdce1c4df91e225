# The model of m3.yaml, written out in full.
title "Sardine landings, a latent autoregressive term beside independent errors (the bundled table is simulated)"

data "landings_simulated.csv"
let t = year - 1985

response artisanal: log(tonnes) ~ 1 + t + (1 + t || country) + ar1(year | country, start=1985)
  where sector == "artisanal"
response industrial: log(tonnes) ~ 1 + t + (1 + t || country) + ar1(year | country, start=1985)
  where sector == "industrial"

correlate level: artisanal.country.Intercept, industrial.country.Intercept
correlate trend: artisanal.country.t, industrial.country.t

prior coef ~ normal(0, 10)
prior sigma ~ uniform(0, 10)
prior sd ~ uniform(0, 10)
prior cor ~ uniform(-1, 1)
prior rho ~ uniform(-1, 1)
prior sd.ar1 ~ uniform(0, 100)
