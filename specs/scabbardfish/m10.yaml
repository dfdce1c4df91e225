title: Simulated black scabbardfish hauls, fixed tonnage effects, depth and a spatial field
extends: base.yaml
responses:
  catch:
    formula: . ~ 0 + tonnage + depth_km + matern(lon, lat)
