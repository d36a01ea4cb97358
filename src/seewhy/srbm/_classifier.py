"""The switchable RBM as a scikit-learn classifier and transformer."""

import math
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from seewhy.runtime.errors import SeewhyError
from seewhy.srbm._model import MeanField, SwitchableRBM

#: The number of samples in a step of back-propagation.
_BATCH = 64
#: Mean fields are worked out for this many samples at a time, which bounds the memory.
_CHUNK = 1024


class SwitchableRBMClassifier(
    ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator
):
    """One switchable layer with a label unit for each class, trained as the paper trains its network.

    k-means starts the switch, EM and contrastive divergence pre-train the components for
    `pretraining_epochs`, and back-propagation then fine-tunes everything for `steps` batches. Each feature is
    scaled to [0, 1].

    There are `n_components` components of `n_hidden` hidden units each; with one, there is no switch.
    `mask_steps` is the number of mean-field updates of the mask; with 0, there is no mask. The switch's
    `temperature` is in units of √N for N features: a colder switch leaves each component fewer samples to
    learn from. `noise` is the deviation of what is added to the scaled features in fine-tuning.

    After `fit`, `classes_` holds the labels, `rbm_` the `SwitchableRBM`, and `scaler_` the scaling.
    """

    def __init__(
        self,
        n_hidden: int = 64,
        n_components: int = 4,
        *,
        mask_steps: int = 1,
        pretraining_epochs: int = 10,
        steps: int = 400,
        temperature: float = 4.0,
        noise: float = 0.2,
        learning_rate: float = 0.03,
        weight_decay: float = 0.05,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.n_components = n_components
        self.mask_steps = mask_steps
        self.pretraining_epochs = pretraining_epochs
        self.steps = steps
        self.temperature = temperature
        self.noise = noise
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from samples `X` (n, N) of any scale, and their labels `y` (n,) of any kind."""
        samples, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        for name in ("pretraining_epochs", "steps", "noise", "learning_rate", "weight_decay"):
            if not getattr(self, name) >= 0:
                raise SeewhyError(f"{name} is {getattr(self, name)}; it must be 0 or more")
        self.classes_, classes = np.unique(labels, return_inverse=True)
        self.scaler_ = MinMaxScaler(clip=True).set_output(transform="default").fit(samples)
        x = torch.tensor(self.scaler_.transform(samples), dtype=torch.float32)
        targets = torch.tensor(classes)

        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            rbm = SwitchableRBM(
                x.shape[1],
                self.n_hidden,
                min(self.n_components, len(x.unique(dim=0))),  # k-means needs a sample for each
                len(self.classes_),
                mask_steps=self.mask_steps,
                temperature=self.temperature * math.sqrt(x.shape[1]),
            )
            if self.pretraining_epochs:
                rbm.fit(x, one_hot(targets, len(self.classes_)), epochs=self.pretraining_epochs, seed=seed)
            self._fine_tune(rbm, x, targets)
        # In float64, a sample's answer does not depend on which others are asked with it.
        self.rbm_ = rbm.double().requires_grad_(False)
        self._n_features_out = self.n_hidden
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return each class's probability (n, classes): the softmax of the label units' inputs U h + d."""
        field = self.mean_field(X)
        return self.rbm_.label_logits(field).softmax(1).numpy()

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return each sample's likeliest class (n,)."""
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the hidden units (n, n_hidden), averaged over the switch."""
        return self.mean_field(X).mean_hidden.numpy()

    def saliency(self, X: ArrayLike) -> np.ndarray:
        """Return how much each feature is looked at (n, N): the mask, averaged over the switch."""
        field = self.mean_field(X)
        return torch.einsum("nk,nki->ni", field.switch, field.mask).numpy()

    def mean_field(self, X: ArrayLike) -> MeanField:
        """Return the posterior of the hidden units, the masks and the switch, for samples `X` (n, N)."""
        check_is_fitted(self)
        samples = validate_data(self, X, dtype=np.float64, reset=False)
        chunks = torch.tensor(self.scaler_.transform(samples)).split(_CHUNK)
        fields = [self.rbm_.mean_field(chunk) for chunk in chunks]
        return MeanField(*map(torch.cat, zip(*fields, strict=True)))

    def _fine_tune(self, rbm: SwitchableRBM, x: Tensor, targets: Tensor) -> None:
        optimiser = torch.optim.AdamW(rbm.parameters(), self.learning_rate, weight_decay=self.weight_decay)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, self.steps)
        for _ in range(self.steps):
            batch = torch.randint(len(x), (_BATCH,))
            noisy = x[batch] + self.noise * torch.randn(_BATCH, x.shape[1])
            with torch.enable_grad():
                cross_entropy(rbm(noisy.clamp(0, 1)), targets[batch]).backward()
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
