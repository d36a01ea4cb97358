"""The switchable restricted Boltzmann machine, on plain tensors. Needs the `train` extra."""

from seewhy.srbm._classifier import SwitchableRBMClassifier
from seewhy.srbm._model import MeanField, State, SwitchableRBM

__all__ = ["MeanField", "State", "SwitchableRBM", "SwitchableRBMClassifier"]
