title: Simulated black scabbardfish hauls, random tonnage effects, depth and a spatial field
extends: base.yaml
responses:
  catch:
    formula: . ~ 1 + depth_km + (1 | tonnage, sum_to_zero=true) + matern(lon, lat)
