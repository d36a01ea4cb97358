"""The descriptors' speed beside their peers, and what DINOv2's int8 products cost in search by example."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import click
import cv2
import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from sklearn.cluster import MiniBatchKMeans
from sklearn.metrics import average_precision_score
from transformers import Dinov2Config, Dinov2Model, logging

from seewhy.media.images import open_image
from seewhy.runtime.pretrained import pretrained_weights
from seewhy.runtime.threads import limit_threads
from seewhy.words.collection.reading import Photo, read_collection
from seewhy.words.encoders.dinov2 import REPOSITORY, REVISION, Dinov2
from seewhy.words.encoders.encoder import LONG_SIDE, grid_size
from seewhy.words.encoders.sift import CELL, STEP, DenseSift

Peer = Callable[[list[np.ndarray]], np.ndarray]
# ImageNet's mean and standard deviation of red, green and blue, in levels of 255.
MEAN = torch.tensor([0.485, 0.456, 0.406]) * 255
SPREAD = torch.tensor([0.229, 0.224, 0.225]) * 255


def sized(path: Path, step: int) -> np.ndarray:
    """Return a photo's pixels at the size that an encoder of this `step` describes it at."""
    image = open_image(path)
    return np.asarray(image.resize(grid_size(image.size, LONG_SIDE, step), Image.Resampling.BICUBIC))


def landscapes(paths: list[Path], step: int) -> list[np.ndarray]:
    """Return the pixels of the landscape photos alone, which have one size and so can be batched."""
    pictures = [sized(path, step) for path in paths]
    return [pixels for pixels in pictures if pixels.shape[1] == LONG_SIDE]


def transformers_model() -> Peer:
    """Return DINOv2 in transformers, as a function from a batch of pictures to their tokens."""
    logging.disable_progress_bar()
    config = Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    weights = load_file(pretrained_weights(REPOSITORY, None, "connect to the network", revision=REVISION))
    model = Dinov2Model.from_pretrained(None, config=config, state_dict=weights).eval()

    @torch.inference_mode()
    def tokens(batch: list[np.ndarray]) -> np.ndarray:
        pixels = ((torch.from_numpy(np.stack(batch)) - MEAN) / SPREAD).permute(0, 3, 1, 2)
        return model(pixels).last_hidden_state.numpy()

    return tokens


def milliseconds(*rivals: Callable[[], object], photos: int) -> list[float]:
    """Return each rival's time for one photo, as the best of five rounds in which they take turns."""
    times = np.empty((5, len(rivals)))
    for turn, rival in np.ndindex(times.shape):
        start = time.perf_counter()
        rivals[rival]()
        times[turn, rival] = time.perf_counter() - start
    return list(times.min(axis=0) * 1000 / photos)


def speed(paths: list[Path], peer: Peer) -> None:
    for limit in (limit_threads, torch.set_num_threads, cv2.setNumThreads):
        limit(2)
    print("| ms a photo | seewhy | peer | faster |\n|---|---|---|---|")
    pictures = landscapes(paths, Dinov2.step)[:32]
    dinov2 = Dinov2()

    def run_peer(batch: int) -> list[np.ndarray]:
        return [peer(pictures[start : start + batch]) for start in range(0, 32, batch)]

    ours, *theirs = milliseconds(
        lambda: [dinov2.run(pixels) for pixels in pictures],
        lambda: run_peer(1),
        lambda: run_peer(16),
        photos=32,
    )
    for batch, other in zip((1, 16), theirs, strict=True):
        print(
            f"| DINOv2; transformers, batches of {batch} | {ours:.1f} | {other:.1f} | {other / ours:.1f}× |"
        )

    pictures = landscapes(paths, STEP)
    rows, columns = (range(STEP // 2, side, STEP) for side in pictures[0].shape[:2])
    grid = [cv2.KeyPoint(x, y, CELL / 1.5, 0) for y in rows for x in columns]  # a cell is 1.5 sizes wide
    sift = DenseSift()
    opencv = cv2.SIFT_create()
    ours, other = milliseconds(
        lambda: [sift.run(pixels) for pixels in pictures],
        lambda: [opencv.compute(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), grid) for pixels in pictures],
        photos=len(pictures),
    )
    print(f"| dense SIFT; OpenCV, the same grid | {ours:.2f} | {other:.2f} | {other / ours:.1f}× |")
    (cached,) = milliseconds(lambda: [dinov2(path) for path in paths], photos=len(paths))
    print(f"| DINOv2, from the cache | {cached:.2f} | | |")


def mean_average_precision(vectors: np.ndarray, labels: np.ndarray, train: int) -> float:
    """Return the mAP, in percent, of ranking the first `train` vectors for each of the others."""
    vectors = vectors - vectors[:train].mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    rankings = zip(labels[train:], vectors[train:] @ vectors[:train].T, strict=True)
    return 100 * np.mean([average_precision_score(labels[:train] == label, row) for label, row in rankings])


def quality(train: Sequence[Photo], test: Sequence[Photo], peer: Peer) -> None:
    """Print the mAP of int8 and of float32. The k-means centres come from float32, and serve both."""
    photos = [*train, *test]
    dinov2 = Dinov2()
    ours = []
    theirs = []
    for photo in photos:
        described = dinov2(photo.path)
        ours.append((described.vector, described.patches.reshape(-1, 384)))
        (tokens,) = peer([sized(photo.path, Dinov2.step)])
        patches = tokens[1:]
        theirs.append((np.concatenate([tokens[0], patches.mean(axis=0)]), patches))
    sample = np.vstack([patches[::7] for _, patches in theirs[: len(train)]])
    centres = MiniBatchKMeans(256, random_state=0).fit(sample)
    labels = np.array([photo.label for photo in photos])
    print("| search by example, mAP | photo vector | 256 k-means words |\n|---|---|---|")
    for name, described in (("seewhy, int8", ours), ("transformers, float32", theirs)):
        vectors = np.array([vector for vector, _ in described])
        counts = np.array([np.bincount(centres.predict(patches), minlength=256) for _, patches in described])
        codes = np.sqrt(counts / counts.sum(axis=1, keepdims=True))
        scores = (mean_average_precision(rows, labels, len(train)) for rows in (vectors, codes))
        print(f"| {name} | {' | '.join(f'{score:.2f}' for score in scores)} |")


@click.command(help=__doc__)
@click.option("--data", type=Path, default="../shared/data")
@click.option("--quality", "with_quality", is_flag=True, help="Measure mAP, not speed; takes two minutes.")
def main(data: Path, with_quality: bool) -> None:
    train, test = (read_collection(data / "words/corel5k" / half).photos for half in ("train", "test"))
    peer = transformers_model()
    if with_quality:
        quality(train[::4], test, peer)
    else:
        speed([photo.path for photo in train[::20]], peer)


if __name__ == "__main__":
    main()
