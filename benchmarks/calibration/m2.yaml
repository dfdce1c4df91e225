title: Two correlated responses with autoregressive errors
data:
  file: landings.csv            # invented; it has a gap, a late start, and a country with one sector
  derive:
    t: (year - 2004) / 4
responses:
  artisanal:
    rows: sector == "artisanal"
    formula: log(tonnes) ~ 1 + t + (1 | country)
    errors: ar1(year | country, start=2001)
  industrial:
    rows: sector == "industrial"
    formula: log(tonnes) ~ 1 + t + (1 + t || country)
    errors: ar1(year | country, start=2001)
correlations:
  level: [artisanal.country.Intercept, industrial.country.Intercept]
priors:
  coef: normal(0, 1)
  sigma: lognormal(-0.7, 0.4)
  sd: normal(0, 1)
  cor: lkj(2)
  rho: normal(0.4, 0.3)
fit: {chains: 2, draws: 1000}
