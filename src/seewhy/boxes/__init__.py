"""Boxes: their geometry, their file formats and their scoring. Nothing here knows a network."""
