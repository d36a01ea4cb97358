"""From photos, videos and live sources to frames with boxes. `pipeline.py` is the way in."""
