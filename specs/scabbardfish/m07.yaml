title: Simulated black scabbardfish hauls, fixed tonnage effects and a spatial field
extends: base.yaml
responses:
  catch:
    formula: . ~ 0 + tonnage + matern(lon, lat)
