"""Scoring detections against labels. `comparison.py` is the pipeline, and `scoring.py` the protocol."""
