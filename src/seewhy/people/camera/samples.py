"""A sample: one picture from a camera, kept small, with the candidate boxes that a network finds in it."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image

from seewhy.boxes.geometry import as_boxes
from seewhy.media.frames import Frame
from seewhy.media.images import ImageSource, encode_image, open_image
from seewhy.people.camera.similarity import View, same_aspect

#: Returns every candidate box (n, 4) of a picture in pixels, and their logits (n,), with no camera memory.
RawDetector = Callable[[Image.Image], tuple[np.ndarray, np.ndarray]]

#: A sample's longer side is at most this many pixels.
_KEPT_SIDE = 1280
#: The width and height of the thumbnail by which whole pictures are compared, in pixels.
_THUMBNAIL_SIZE = (24, 16)
#: Two pictures are in the same light if their thumbnails' median difference is under this many grey levels.
_SAME_LIGHT = 30


@dataclass(frozen=True, eq=False)
class Sample:
    """A photo or frame, and its candidate boxes."""

    name: str  #: for messages
    time: float  #: in seconds from the start of the footage
    size: tuple[int, int]  #: width and height of the original, in the pixels of `people detect`'s boxes
    aspect: float  #: its width over its height, as it is shown
    grey: Image.Image
    jpeg: bytes  #: the colour picture, of the same size as `grey`
    xyxy: np.ndarray  #: (n, 4), in shares of the picture's width and height
    logits: np.ndarray  #: (n,)
    neighbours: tuple[bytes, ...] = ()  #: JPEGs of a frame just before and one just after, or none

    @classmethod
    def of(
        cls,
        detect: RawDetector,
        source: ImageSource | Frame,
        name: str,
        time: float = 0.0,
        neighbours: Sequence[Frame] = (),
    ) -> "Sample":
        """Run `detect` on a picture at its full size, and keep the result with a small copy."""
        picture = open_image(source.shown if isinstance(source, Frame) else source)
        xyxy, logits = detect(picture)
        has_area = (xyxy[:, 2:] - xyxy[:, :2] >= 1).all(1)
        small = open_image(np.asarray(picture), _KEPT_SIDE)
        return cls(
            name=name,
            time=time,
            size=source.size if isinstance(source, Frame) else picture.size,
            aspect=picture.width / picture.height,
            grey=small.convert("L"),
            jpeg=_jpeg(small),
            xyxy=xyxy[has_area] / np.tile(picture.size, 2).astype(np.float32),
            logits=logits[has_area],
            neighbours=tuple(_jpeg(open_image(frame.shown, _KEPT_SIDE)) for frame in neighbours),
        )

    def redetected(self, detect: RawDetector) -> "Sample":
        """Return this sample with the candidates of another network."""
        again = Sample.of(detect, self.picture, self.name)
        return replace(self, xyxy=again.xyxy, logits=again.logits)

    @property
    def picture(self) -> Image.Image:
        """The colour picture, decoded anew each time."""
        return Image.open(io.BytesIO(self.jpeg))

    @property
    def scores(self) -> np.ndarray:
        """The candidates' scores (n,), from 0 to 1."""
        return 1 / (1 + np.exp(-self.logits.clip(-50, 50)))

    @cached_property
    def thumbnail(self) -> np.ndarray:
        """The grey levels of a tiny copy of the picture, as a flat vector."""
        return np.asarray(self.grey.resize(_THUMBNAIL_SIZE, Image.Resampling.BOX), np.int16).ravel()


@dataclass(frozen=True)
class SampleBox:
    """One candidate box of a sample, by its index there."""

    sample: Sample
    index: int

    @property
    def relative_xyxy(self) -> np.ndarray:
        """The box (4,) in shares of the picture's width and height."""
        return self.sample.xyxy[self.index]

    @property
    def xyxy(self) -> np.ndarray:
        """The box (4,) in the pixels of the original picture."""
        return self.relative_xyxy * np.tile(self.sample.size, 2)

    @property
    def score(self) -> float:
        """The network's score from 0 to 1, without the camera's memory."""
        return float(self.sample.scores[self.index])

    def view(self) -> View:
        """Cut the box and its surroundings out of its own sample."""
        return self.view_in(self.sample)

    def view_in(self, sample: Sample) -> View:
        """Cut the same place out of any sample of the camera."""
        return View.of(sample.grey, self.relative_xyxy)


def no_candidates(_picture: Image.Image) -> tuple[np.ndarray, np.ndarray]:
    """The `RawDetector` for samples that no network is to be asked about."""
    return as_boxes([]), np.zeros(0, np.float32)


def same_scene(sample: Sample, others: Sequence[Sample]) -> list[Sample]:
    """Return those of `others` that show the scene of `sample` in much the same light.

    Only these can be compared with it: with the lights out, a poster is neither there nor gone.
    """
    if not others:
        return []
    thumbnails = np.array([other.thumbnail for other in others])
    differences = np.median(np.abs(thumbnails - sample.thumbnail), axis=1)
    return [
        other
        for other, difference in zip(others, differences, strict=True)
        if difference < _SAME_LIGHT and same_aspect(other.aspect, sample.aspect)
    ]


def most_varied(samples: Sequence[Sample], count: int) -> list[Sample]:
    """Choose `count` samples that differ most from each other, by farthest-point sampling of thumbnails.

    They keep their order.
    """
    thumbnails = np.array([sample.thumbnail for sample in samples], np.float32)
    distances = np.full(len(samples), np.inf)  # to the nearest sample that was chosen
    chosen = []
    for _ in range(min(count, len(samples))):
        farthest = int(distances.argmax())
        chosen.append(farthest)
        distances = np.minimum(distances, np.square(thumbnails - thumbnails[farthest]).sum(axis=1))
        distances[farthest] = -1
    return [samples[index] for index in sorted(chosen)]


def time_span(samples: Sequence[Sample]) -> float:
    """Return the seconds from the first sample to the last."""
    return samples[-1].time - samples[0].time


def _jpeg(picture: Image.Image) -> bytes:
    return encode_image(picture, "JPEG", quality=92)
