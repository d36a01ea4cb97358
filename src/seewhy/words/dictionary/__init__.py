"""The visual dictionary: a bag of visual words, learned from photos together with their text words.

`learning.py` has the steps of a fit: sample patch descriptors (`pool.py`), choose a space (`metric.py`), and
co-cluster (`clustering.py`). The result is a `Dictionary` (`dictionary.py`): V Gaussians, grouped into K
visual words. A photo's *code* is its count of patches in each visual word (`encoding.py`).

R is the paper's name for the matrix that counts how often each Gaussian occurs with each text word.
A patch is *figure* if it shows its photo's subject, and *ground* if it shows the background.
"""
