"""From recorders' folders to visits. `indexing.py` is the way in.

1. `ledger` gives every file of a source a row, with what `survey` has measured of it.
2. `placing` gives it a time and a camera. Its path is read by `names` or `patterns`, and timed by `timing`.
   `series`, `assigning` and `grouping` find its camera, asking `pictures` where names do not tell.
3. `planning` chooses what of it is new, and `reading` tracks that. Only what was decoded counts as watched.
"""
