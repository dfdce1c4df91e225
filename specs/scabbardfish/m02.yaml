title: Simulated black scabbardfish hauls, random tonnage effects
extends: base.yaml
responses:
  catch:
    formula: . ~ 1 + (1 | tonnage, sum_to_zero=true)
priors:
  sd.tonnage: normal(0, 3.162)
