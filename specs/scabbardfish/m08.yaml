title: Simulated black scabbardfish hauls, random tonnage effects and a spatial field
extends: base.yaml
responses:
  catch:
    formula: . ~ 1 + (1 | tonnage, sum_to_zero=true) + matern(lon, lat)
