title: Simulated black scabbardfish hauls, fixed tonnage effects
extends: base.yaml
responses:
  catch:
    formula: . ~ 0 + tonnage
