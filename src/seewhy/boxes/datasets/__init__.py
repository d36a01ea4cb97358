"""Reading and writing files of boxes. `formats` has one module for each format.

`labels.py` reads ground truth: a format's reader gives `ImageLabels`, which `cleaning.py` turns into
`Annotated`. `results.py` reads and writes detections.
"""
