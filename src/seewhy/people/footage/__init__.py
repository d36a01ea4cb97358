"""From photos, videos and live sources to sightings. `pipeline.py` is the way of a frame."""
