"""Continuous-discrete Bayesian co-clustering (Irie, Liu, Li and Chang, CVPR 2013), on plain arrays.

`CDBCC` is public; the modules are internal. Equation numbers are those of the paper's supplement.
"""

from seewhy.cdbcc.estimator import CDBCC

__all__ = ["CDBCC"]
