"""The people job's front door."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import overload

from seewhy.media.images import ImageSource, open_image
from seewhy.people.boxes import Detections
from seewhy.people.explanation import Explanation, explain
from seewhy.people.footage.detecting import Search, detected, with_pictures, without_pictures
from seewhy.people.footage.run import Tracking, tracked
from seewhy.people.footage.sighting import Sightings, chained
from seewhy.people.footage.sources import find_video
from seewhy.people.footage.zones import Marks, parse_lines, parse_zones
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import MIN_HEIGHT, Network
from seewhy.runtime.mapping import map_all

#: A video file, a stream's URL, or a camera's number or name.
VideoSource = str | int | os.PathLike[str]
#: One file or folder, or several.
Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class PeopleDetector:
    """Finds, follows and explains people. Make one with `PeopleDetector.load`."""

    def __init__(self, model: PeopleModel) -> None:
        self._network = Network(model)

    @classmethod
    def load(cls, model: str | os.PathLike[str] = "fast") -> "PeopleDetector":
        """Load "fast", "accurate", or a file written by `save` or by `seewhy people train`."""
        return cls(PeopleModel.load(model))

    def save(self, path: str | os.PathLike[str]) -> None:
        self._network.model.save(Path(path))

    @property
    def threshold(self) -> float:
        """The default threshold: the quietest one that is within a point of the best held-out F1."""
        return self._network.model.threshold

    @overload
    def detect(
        self, image: ImageSource, threshold: float | None = ..., min_height: float = ...
    ) -> Detections: ...

    @overload
    def detect(
        self, image: list[ImageSource], threshold: float | None = ..., min_height: float = ...
    ) -> list[Detections]: ...

    def detect(
        self,
        image: ImageSource | list[ImageSource],
        threshold: float | None = None,
        min_height: float = MIN_HEIGHT,
    ) -> Detections | list[Detections]:
        """The people in a file, PIL image or RGB array, best first, as `.xyxy` and `.confidence`.

        A list of pictures gives a list. People from `min_height` pixels up are looked for, and twice the
        height is up to four times as fast.
        """
        if not isinstance(image, list | tuple):
            judged = self._network.judge(open_image(image), min_height)
            return judged.detections(self.threshold if threshold is None else threshold)
        return map_all(lambda picture: self.detect(picture, threshold, min_height), image)

    def detect_video(
        self,
        source: VideoSource,
        every: int = 1,
        *,
        threshold: float | None = None,
        min_height: float = MIN_HEIGHT,
        pixels: bool = False,
        reconnect: float = 30,
    ) -> Sightings:
        """For each `every`th frame: its `.frame`, `.time`, `.detections` and, if asked, `.pixels`."""
        sightings = detected(self, Search(threshold, min_height, every), [find_video(source, reconnect)])
        return chained(sightings, [] if pixels else [without_pictures])

    def track(
        self,
        source: VideoSource,
        every: int = 1,
        *,
        zones: Marks = (),
        lines: Marks = (),
        dwell: float = 0,
        detections: str | os.PathLike[str] | None = None,
        hindsight: bool = True,
        threshold: float | None = None,
        min_height: float = MIN_HEIGHT,
        pixels: bool = False,
        reconnect: float = 30,
    ) -> Sightings:
        """As `detect_video`, with `.detections.tracker_id`, and the `.events` and `.occupancy` of the marks.

        `zones` and `lines` give points by name, in pixels or in shares of the picture. A stay of under
        `dwell` seconds does not count. `detections` is a file of saved boxes, to track in place of ours.
        """
        saved = None if detections is None else Path(detections)
        tracking = Tracking(parse_zones(zones), parse_lines(lines), dwell, hindsight, saved)
        search = Search(threshold, min_height, every)
        sightings = tracked(self._network, find_video(source, reconnect), search, tracking)
        return chained(sightings, [with_pictures if pixels else without_pictures])

    @overload
    def explain(
        self, image: ImageSource, threshold: float | None = ..., min_height: float = ...
    ) -> Explanation: ...

    @overload
    def explain(
        self, image: list[ImageSource], threshold: float | None = ..., min_height: float = ...
    ) -> list[Explanation]: ...

    def explain(
        self,
        image: ImageSource | list[ImageSource],
        threshold: float | None = None,
        min_height: float = MIN_HEIGHT,
    ) -> Explanation | list[Explanation]:
        """Why each box of `detect` scored as it did, in `.boxes`. A notebook draws the whole."""
        if not isinstance(image, list | tuple):
            return explain(self._network, open_image(image), threshold, min_height)
        return map_all(lambda picture: self.explain(picture, threshold, min_height), image)

    def train(
        self,
        dataset: Paths = (),
        *,
        minutes: float = 5,
        steps: int | None = None,
        background: VideoSource | None = None,
        footage: VideoSource | None = None,
        wrong: Sequence[tuple[ImageSource, Sequence[float]]] = (),
        sheet: str | os.PathLike[str] | None = None,
        negatives: Paths = (),
        classes: str | Sequence[str] = (),
        min_height: float = MIN_HEIGHT,
        seed: int = 0,
    ) -> "PeopleDetector":
        """A new detector: this one, taught labelled pictures or the false alarms of a fixed camera.

        A camera needs no labels: give its ordinary `footage`, its empty `background`, or pictures with a box
        that is `wrong`. `sheet` is a picture file to draw what was silenced on.
        `negatives` are folders of photos without people. `steps` takes the place of `minutes`, and makes a
        run repeatable.
        """
        from seewhy.people.training.job import train_model  # SciPy, which detecting does without

        trained = train_model(
            _paths(dataset),
            start=self._network.model,
            background=str(background) if isinstance(background, int) else background,
            footage=str(footage) if isinstance(footage, int) else footage,
            wrong=wrong,
            sheet=None if sheet is None else Path(sheet),
            negatives=_paths(negatives),
            classes=[classes] if isinstance(classes, str) else classes or None,
            minutes=minutes,
            steps=steps,
            min_height=min_height,
            seed=seed,
        )
        return PeopleDetector(trained.model)


def _paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(each) for each in paths]
