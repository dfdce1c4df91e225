title: Simulated black scabbardfish hauls, depth
extends: base.yaml
responses:
  catch:
    formula: . ~ 1 + depth_km
