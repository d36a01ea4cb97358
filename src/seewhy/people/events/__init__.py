"""Who entered a zone, left it or crossed a line. `rule.py` decides, for live tracks and stored paths."""
