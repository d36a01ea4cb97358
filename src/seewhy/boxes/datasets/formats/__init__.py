"""One module for each file format of boxes. `labels.py` and `results.py`, in the parent, choose among them.

A format of labels has `recognises(path, head)`, where `head` is the file's first few thousand characters,
and `read(path, pictures)`, which gives `ImageLabels`. A format of detections has
`read_results(path, builder)` and, if `detect` writes it, `write_results(results)`.
"""
