"""The open vocabulary: zero-shot scores from SigLIP 2 for any word or phrase, with no tags needed.

`zero_shot.py` scores a whole photo, `parts.py` adds its small things, and `patches.py` scores each patch for
`where`. `vocabulary.py` is the piece of a words model that holds all three, and `learning.py` makes it.
"""
