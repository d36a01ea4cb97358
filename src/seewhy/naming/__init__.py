"""Boxes for any phrase, with no training: the `open` detector. It needs both `people` and `words`."""
