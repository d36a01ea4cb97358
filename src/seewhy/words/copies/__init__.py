"""Recognising copies of a picture, even cropped, turned or recoloured ones. It knows no library.

Each step costs more than the one before, and sees fewer pairs: `neighbours.py` pairs near vectors,
`signatures.py` compares tiny grey squares, and `comparing.py` compares the pictures pixel by pixel.
The last two align pictures with `overlay.py`.
"""
