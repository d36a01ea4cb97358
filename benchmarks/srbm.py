"""The switchable RBM on scikit-learn's digits: as they are, and in four poses on clutter with few labels.

The second part tests the paper's claims that the mask sets clutter aside and the switch takes up variation.
"""

import argparse
import itertools
import warnings
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from sklearn.datasets import load_digits, load_sample_images
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import normalized_mutual_info_score
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline

from seewhy.srbm import SwitchableRBMClassifier

SIDE = 14
ANGLES = (-67.5, -22.5, 22.5, 67.5)
#: Clutter is at most this bright, where a digit is 1.
CLUTTER = 0.7
VARIANTS = {
    "whole": {},
    "no mask": {"mask_steps": 0},
    "no switch": {"n_components": 1},
    "neither": {"mask_steps": 0, "n_components": 1},
    "cold switch": {"temperature": 0.25},
}


def peers():
    """`BernoulliRBM` before logistic regression, at several settings. The best result is reported."""
    for rate, epochs in itertools.product((0.01, 0.06), (20, 100)):
        rbm = BernoulliRBM(100, learning_rate=rate, n_iter=epochs, random_state=0)
        yield make_pipeline(rbm, LogisticRegression(C=100, max_iter=300))


def plain(options):
    digits, labels = load_digits(return_X_y=True)
    folds = StratifiedKFold(options.seeds + 1, shuffle=True, random_state=1)

    def accuracy(classifier):
        return 100 * cross_val_score(classifier, digits / 16, labels, cv=folds).mean()

    ours = accuracy(SwitchableRBMClassifier(steps=options.steps, random_state=0))
    print("| digits, % right | ours | `BernoulliRBM` | logistic regression |\n|---|---|---|---|")
    print(f"| | {ours:.1f} | {max(map(accuracy, peers())):.1f} | {accuracy(LogisticRegression()):.1f} |\n")


def backgrounds(kind, count, random):
    """(count, SIDE, SIDE) backgrounds from 0 to 1."""
    if kind == "black":
        return np.zeros((count, SIDE, SIDE))
    if kind == "noise":
        return random.random((count, SIDE, SIDE))
    photos = [
        np.asarray(Image.fromarray(photo).convert("L").reduce(4)) for photo in load_sample_images().images
    ]
    pieces = []
    for photo in random.choice(np.array(photos, float), count):
        top, left = random.integers(0, np.subtract(photo.shape, SIDE))
        piece = photo[top : top + SIDE, left : left + SIDE]
        pieces.append((piece - piece.min()) / max(1, np.ptp(piece)))
    return np.array(pieces)


def posed(digits, kind, random):
    """Each 8×8 digit in a random pose on a background: the pictures, the digits alone, and the poses."""
    poses = random.integers(len(ANGLES), size=len(digits))
    large = (np.pad(ndimage.zoom(digit.reshape(8, 8) / 16, 1.5, order=1), 1) for digit in digits)
    turned = [
        ndimage.rotate(digit, ANGLES[pose], reshape=False, order=1)
        for digit, pose in zip(large, poses, strict=True)
    ]
    ink = np.array(turned).reshape(len(digits), -1)
    clutter = CLUTTER * backgrounds(kind, len(digits), random).reshape(ink.shape)
    return ink + (1 - ink) * clutter, ink, poses


def trial(kind, seed, options):
    """The accuracies of one draw, what its whole model's mask and switch did, and some masks to look at."""
    digits, labels = load_digits(return_X_y=True)
    known, new, y, new_y = train_test_split(
        digits, labels, train_size=10 * options.labels, random_state=seed, stratify=labels
    )
    random = np.random.default_rng(seed)
    x, _, _ = posed(known, kind, random)
    new_x, ink, poses = posed(new, kind, random)
    models = {
        name: SwitchableRBMClassifier(steps=options.steps, random_state=seed, **settings).fit(x, y)
        for name, settings in VARIANTS.items()
    }
    scores = [100 * model.score(new_x, new_y) for model in models.values()]
    scores.append(100 * max(peer.fit(x, y).score(new_x, new_y) for peer in peers()))

    masks = models["whole"].saliency(new_x)
    is_bright = new_x > 0.4  # the mask is one half wherever a pixel is dark
    is_clutter = is_bright & (ink < 0.1)
    components = models["whole"].mean_field(new_x).switch.argmax(1)
    workings = [
        masks[is_bright & (ink > 0.4)].mean(),
        masks[is_clutter].mean() if is_clutter.any() else np.nan,
        normalized_mutual_info_score(poses, components),
        normalized_mutual_info_score(new_y, components),
    ]
    return scores, workings, np.array([new_x[:12], masks[:12]])


def clutter(options):
    rows = []
    pictures = []
    print(f"| background | {' | '.join(VARIANTS)} | `BernoulliRBM` |\n|{'---|' * (len(VARIANTS) + 2)}")
    for kind in ("black", "noise", "photos"):
        scores, workings, examples = zip(
            *(trial(kind, seed, options) for seed in range(options.seeds)), strict=True
        )
        cells = (
            f"{mean:.1f} ± {spread:.1f}"
            for mean, spread in zip(np.mean(scores, 0), np.std(scores, 0), strict=True)
        )
        print(f"| {kind} | {' | '.join(cells)} |", flush=True)
        rows.append(
            f"| {kind} | {' | '.join(f'{value:.2f}' for value in np.mean(workings, 0)).replace('nan', '')} |"
        )
        pictures += list(examples[0])
    print(
        "\n| background | mask on the digit | on clutter | the switch's NMI with the pose | with the digit |"
    )
    print("|---|---|---|---|---|", *rows, sep="\n")
    if options.picture:
        tiles = np.pad(
            np.reshape(pictures, (6, -1, SIDE, SIDE)), [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=1
        )
        sheet = np.block([list(row) for row in tiles]).repeat(4, 0).repeat(4, 1)
        Image.fromarray((255 * sheet.clip(0, 1)).astype(np.uint8)).save(options.picture)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--labels", type=int, default=50, help="for each digit")
    parser.add_argument("--steps", type=int, default=SwitchableRBMClassifier().steps)
    parser.add_argument("--picture", type=Path, help="draw some pictures over their masks here")
    parser.add_argument("--parts", nargs="+", choices=["plain", "clutter"], default=["plain", "clutter"])
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", ConvergenceWarning)
    for part in arguments.parts:
        {"plain": plain, "clutter": clutter}[part](arguments)
