extends: extends_itself.yaml
