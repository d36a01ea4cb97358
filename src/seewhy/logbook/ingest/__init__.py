"""From recorders' folders to visits. `indexing.py` is the way in.

Every file gets a row in the ledger (`survey`), then a time and a camera (`placing`). What of it is new is
planned (`planning`) and tracked (`reading`). Only what was decoded counts as watched.
"""
