"""Finding a folder's photos and their words. Start at `reading.py`; `formats` has a module per source."""

#: The kinds of source. For each photo, the first that gives any words wins.
SOURCES = ("metadata", "text", "sidecar", "embedded", "folder")
