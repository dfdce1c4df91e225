title: Simulated black scabbardfish hauls, random tonnage effects and depth
extends: base.yaml
responses:
  catch:
    formula: . ~ 1 + depth_km + (1 | tonnage, sum_to_zero=true)
priors:
  sd.tonnage: normal(0, 3.162)
