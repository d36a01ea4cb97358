"""Scoring detections against labels. `comparison` is the pipeline, and `scoring` the Caltech protocol."""
