title: Simulated black scabbardfish hauls, fixed tonnage effects and depth
extends: base.yaml
responses:
  catch:
    formula: . ~ 0 + tonnage + depth_km
