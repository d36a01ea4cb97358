"""From a photo's vector and its counts of Gaussians to word probabilities and a search vector.

Stored models rely on the field names of these classes and on the constants that their `__call__` uses.
To change either, raise the model file's version and keep reading the old one.
"""
