"""*Check this count*: the owner looks at a sample of a line's time slice, and the counts carry the result.

`sampling.py` chooses the stretches of time, `slicing.py` draws them, and `next_minutes.py` catches those of a
camera without recordings. `checks.py` keeps what the owner found, and `accuracy.py` makes the figure of it.
`setups.py` tells when the detector has changed.
"""
