extends "delta.yaml"
