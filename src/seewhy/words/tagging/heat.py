"""The scale of a heat map."""

import numpy as np

# The quantile of a map that has a heat of 0.
_COLD_QUANTILE = 0.2


def relative_heat(values: np.ndarray) -> np.ndarray:
    """Scale a map so that its colder parts have 0 and its peak has 1."""
    cold = np.quantile(values, _COLD_QUANTILE)
    return (values - cold).clip(min=0) / max(values.max() - cold, 1e-6)
