"""What cameras saw: visits, their paths and portraits, by the clock. `logbook.py` is the front door."""
