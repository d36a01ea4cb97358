import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.utils.estimator_checks import parametrize_with_checks

from seewhy import SeewhyError
from seewhy.srbm import SwitchableRBM, SwitchableRBMClassifier

SMALL = {"n_hidden": 16, "n_components": 2, "pretraining_epochs": 1, "steps": 120, "learning_rate": 0.1}


@pytest.mark.slow
@parametrize_with_checks([SwitchableRBMClassifier(**SMALL)])
def test_it_passes_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
def test_it_reads_the_digits_at_its_defaults():
    digits, labels = load_digits(return_X_y=True)
    x, new_x, y, new_y = train_test_split(digits, labels, test_size=0.3, random_state=0, stratify=labels)
    assert SwitchableRBMClassifier(random_state=0).fit(x, y).score(new_x, new_y) >= 0.95


def test_it_leaves_pytorchs_random_numbers_alone_and_shows_its_masks():
    x = np.random.default_rng(0).normal(size=(30, 5))
    before = torch.random.get_rng_state()
    classifier = SwitchableRBMClassifier(**SMALL, random_state=0).fit(x, x[:, 0] > 0)
    assert torch.equal(torch.random.get_rng_state(), before)
    field = classifier.mean_field(x)
    masks = classifier.saliency(x)
    assert ((field.mask.min(1).values.numpy() <= masks + 1e-9) & (masks <= 1)).all()
    assert masks.std() > 0


def test_class_labels_for_the_bare_model_point_to_the_classifier():
    with pytest.raises(SeewhyError, match="SwitchableRBMClassifier"):
        SwitchableRBM(2, 2, 1).fit(torch.rand(4, 2), torch.arange(4))
