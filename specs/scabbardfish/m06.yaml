title: Simulated black scabbardfish hauls, a spatial field
extends: base.yaml
responses:
  catch:
    formula: . ~ 1 + matern(lon, lat)
