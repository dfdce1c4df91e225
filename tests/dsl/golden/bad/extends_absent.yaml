extends: no_response.yaml
