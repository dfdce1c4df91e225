title: Simulated black scabbardfish hauls, depth and a spatial field
extends: base.yaml
responses:
  catch:
    formula: . ~ 1 + depth_km + matern(lon, lat)
