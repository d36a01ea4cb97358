"""What cameras saw: tracks become visits in a store, and visits become counts. `logbook.py` is the way in."""
