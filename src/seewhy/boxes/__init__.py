"""Bounding boxes: their geometry, their file formats and their scoring. Nothing here runs a detector."""
