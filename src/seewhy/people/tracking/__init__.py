"""Giving people ids and counting them. `tracker.py` is the way in."""
