title: Sardine landings, linear trends (the bundled table is simulated)
data:
  file: landings_simulated.csv  # invented countries; relative to this file
  derive:
    t: year - 1985
responses:
  artisanal:
    rows: sector == "artisanal"
    formula: log(tonnes) ~ 1 + t + (1 + t || country)
  industrial:
    rows: sector == "industrial"
    formula: log(tonnes) ~ 1 + t + (1 + t || country)
correlations:                   # each block is jointly normal within a country
  level: [artisanal.country.Intercept, industrial.country.Intercept]
  trend: [artisanal.country.t, industrial.country.t]
priors:
  coef: normal(0, 10)
  sigma: uniform(0, 10)
  sd: uniform(0, 10)
  cor: uniform(-1, 1)
