"""`PeopleDetector`, the Python interface of the people job."""

import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TypeVar, overload

from seewhy.boxes.detections import PERSON, Detections
from seewhy.media.frames import StillFrame
from seewhy.media.images import ImageSource, open_image
from seewhy.naming.loading import choose_detector
from seewhy.people.detectors.base import Detector
from seewhy.people.detectors.loading import own_network
from seewhy.people.detectors.saved import SavedBoxes
from seewhy.people.explanation import Explanation, explain
from seewhy.people.footage.pipeline import (
    LOOKS,
    DetectionSettings,
    detect_all,
    detect_for_tracking,
    with_pictures,
)
from seewhy.people.footage.sources import RECONNECT_SECONDS, Source, find_video
from seewhy.people.frames import DetectedFrame, SourceFrame, with_unknown
from seewhy.people.marks import GivenMarks
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Network
from seewhy.people.results import TrackResult, results_of_file, results_of_stream
from seewhy.people.wording import split_unknown
from seewhy.runtime.mapping import map_all

#: A video file, a stream's URL, or a camera's number or name.
VideoSource = str | int | os.PathLike[str]
#: One file or folder, or several.
Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


T = TypeVar("T")


class PeopleDetector:
    """Finds, follows and explains people. Make one with `PeopleDetector.load`."""

    def __init__(self, detector: Detector, name: str | None = None, shows_unknown: bool = False) -> None:
        self._shows_unknown = shows_unknown
        self._detector = detector
        self._name = name  # by which it was loaded

    @classmethod
    def load(
        cls, model: str | os.PathLike[str] | None = None, classes: str | Sequence[str] = ()
    ) -> "PeopleDetector":
        """Load "fast", "accurate", "detr", "open", an ONNX file, or a file from `save` or `people train`.

        `classes` are what to look for. For "open" they are any phrases. Without a `model`, people are found
        by "fast", and any other class by "open". With "unknown", `track` also gives what moved and was not
        detected.
        """
        known_classes, shows_unknown = split_unknown([classes] if isinstance(classes, str) else classes)
        detector = choose_detector(model, known_classes)
        return cls(detector, None if model is None else os.fspath(model), shows_unknown)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as one file, which `load` opens."""
        self._network.model.save(Path(path))

    def export(
        self,
        path: str | os.PathLike[str],
        size: tuple[int, int] = (640, 640),
        min_height: float | None = None,
        layout: str = "nms",
    ) -> None:
        """Write one ONNX file that other programs can run, for pictures of `size`, a width and a height.

        The `layout` "yolo" is the one that Frigate's `yolo-generic` reads.
        """
        from seewhy.people.network.export import export_onnx  # `onnx` takes up to a second to import

        export_onnx(self._network.model, Path(path), size, min_height, layout)

    @property
    def threshold(self) -> float:
        """The default threshold: the quietest one that is within a point of the best held-out F1."""
        return self._detector.threshold

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the classes that it finds."""
        return self._detector.classes or (PERSON,)

    @property
    def trained_from(self) -> dict[str, str]:
        """The weights, teachers and pictures that a model of seewhy's own learned from, with their terms."""
        return {origin.name: origin.terms for origin in self._network.model.origins}

    def _min_height(self, given: float | None) -> float:
        return self._detector.min_height if given is None else given

    @property
    def _network(self) -> Network:
        return own_network(self._detector)

    @overload
    def detect(
        self, image: ImageSource, threshold: float | None = ..., min_height: float | None = ...
    ) -> Detections: ...

    @overload
    def detect(
        self, image: list[ImageSource], threshold: float | None = ..., min_height: float | None = ...
    ) -> list[Detections]: ...

    def detect(
        self,
        image: ImageSource | list[ImageSource],
        threshold: float | None = None,
        min_height: float | None = None,
    ) -> Detections | list[Detections]:
        """The people in a file, PIL image or RGB array, best first, as `.xyxy` and `.confidence`.

        A list of pictures gives a list. People from `min_height` pixels up are looked for, and twice the
        height is up to four times as fast.
        """
        if not isinstance(image, list | tuple):
            min_height = self._min_height(min_height)
            settings = DetectionSettings(self._detector, threshold, min_height)
            return self._detector.find(StillFrame(open_image(image)), settings.min_score, min_height)
        return map_all(lambda picture: self.detect(picture, threshold, min_height), image)

    def detect_video(
        self,
        source: VideoSource,
        every: int = 1,
        *,
        threshold: float | None = None,
        min_height: float | None = None,
        pixels: bool = False,
        reconnect: float = RECONNECT_SECONDS,
        rate: float | None = None,
    ) -> Generator[DetectedFrame, None, None]:
        """Yield for each `every`th frame its `.frame`, `.time`, `.detections` and, if asked, `.pixels`."""
        video = find_video(source, reconnect, rate)
        settings = DetectionSettings(self._detector, threshold, self._min_height(min_height), every)

        def results() -> Generator[DetectedFrame, None, None]:
            with closing(detect_all([video], settings)) as frames:
                yield from _with_or_without_pictures(frames, video, pixels)

        return results()  # a generator of its own, so that a wrong argument is refused by this call

    def track(
        self,
        source: VideoSource,
        every: int = 1,
        *,
        zones: GivenMarks = (),
        lines: GivenMarks = (),
        dwell: float = 0,
        detections: str | os.PathLike[str] | None = None,
        hindsight: bool = True,
        looks: float = LOOKS,
        threshold: float | None = None,
        min_height: float | None = None,
        pixels: bool = False,
        reconnect: float = RECONNECT_SECONDS,
        rate: float | None = None,
    ) -> Generator[TrackResult, None, None]:
        """As `detect_video`, with `.detections.tracker_id`, and the `.events` and `.occupancy` of the marks.

        `zones` and `lines` give points by name, in pixels or in shares of the picture. A stay of under
        `dwell` seconds does not count. `detections` is a file of saved boxes, to track in place of ours.
        The detector runs at most `looks` times a second, and boxes are predicted between.
        """
        from seewhy.people.tracking.tracker import Tracker  # SciPy takes 0.4 s, and detecting needs none

        video = find_video(source, reconnect, rate)
        min_height = self._min_height(min_height)
        detector = self._detector
        if detections is not None:
            detector = SavedBoxes(Path(detections), video)
            video = detector.video
        settings = DetectionSettings(detector, threshold, min_height, every, looks=looks)
        tracker = Tracker(
            zones=zones, lines=lines, dwell=dwell, threshold=settings.min_score, min_height=min_height
        )

        def results() -> Generator[TrackResult, None, None]:
            with closing(detect_for_tracking(video, settings, tracker.weakest)) as frames:
                tracked = tracker.follow(frames, hindsight and not video.live)
                tracked = _with_or_without_pictures(tracked, video, pixels)
                if self._shows_unknown:
                    tracked = map(with_unknown, tracked)
                yield from results_of_stream(tracked) if video.live else results_of_file(tracked)

        return results()

    @overload
    def explain(
        self, image: ImageSource, threshold: float | None = ..., min_height: float | None = ...
    ) -> Explanation: ...

    @overload
    def explain(
        self, image: list[ImageSource], threshold: float | None = ..., min_height: float | None = ...
    ) -> list[Explanation]: ...

    def explain(
        self,
        image: ImageSource | list[ImageSource],
        threshold: float | None = None,
        min_height: float | None = None,
    ) -> Explanation | list[Explanation]:
        """Why each box of `detect` scored as it did, in `.boxes`. A notebook draws the whole."""
        if not isinstance(image, list | tuple):
            return explain(self._network, open_image(image), threshold, min_height)
        return map_all(lambda picture: self.explain(picture, threshold, min_height), image)

    def train(
        self,
        dataset: Paths = (),
        *,
        minutes: float | None = None,
        steps: int | None = None,
        background: VideoSource | None = None,
        footage: VideoSource | None = None,
        teacher: str | os.PathLike[str] | None = None,
        start: str | os.PathLike[str] | None = None,
        wrong: Sequence[tuple[ImageSource, Sequence[float]]] = (),
        sheet: str | os.PathLike[str] | None = None,
        negatives: Paths = (),
        classes: str | Sequence[str] = (),
        min_height: float | None = None,
        seed: int = 0,
    ) -> "PeopleDetector":
        """A new detector: this one, taught labelled pictures or the false alarms of a fixed camera.

        A camera needs no labels: give its ordinary `footage`, its empty `background`, or pictures with a box
        that is `wrong`. With a `teacher`, such as "detr", it also learns the people in the footage whom it
        misses. `sheet` is a picture file to draw the result on. A result that is worse is not taken.
        `negatives` are folders of photos with none of the `classes`. `steps` takes the place of `minutes`,
        and makes a run repeatable.

        A detector that is not one of seewhy's own models, such as "open", is the teacher instead: it labels
        the `footage` for a quick detector of its classes. `start` is the command's `--from`.
        """
        from seewhy.people.training.job import Request, train_model  # SciPy, which detecting does without

        if isinstance(classes, str):
            classes = [classes]
        begin: PeopleModel | str | None = None if start is None else os.fspath(start)
        if isinstance(self._detector, Network):
            begin = begin or self._detector.model
        else:
            classes = classes or self._detector.classes
            if not dataset:
                teacher = teacher or self._name
        request = Request(
            _paths(dataset),
            teacher=None if teacher is None else os.fspath(teacher),
            start=begin,
            background=str(background) if isinstance(background, int) else background,
            footage=str(footage) if isinstance(footage, int) else footage,
            wrong=wrong,
            sheet=None if sheet is None else Path(sheet),
            negatives=_paths(negatives),
            classes=classes,
            minutes=minutes,
            steps=steps,
            min_height=min_height,
            seed=seed,
        )
        return PeopleDetector(Network(train_model(request, choose_detector).model))


def _with_or_without_pictures(results: Iterable[T], video: Source, pixels: bool) -> Iterator[T]:
    """Give each frame its picture, or take it away so that a whole video's results can be kept in a list."""
    if pixels:
        yield from with_pictures(results, [video])
        return
    for result in results:
        yield replace(result, picture=None) if isinstance(result, SourceFrame) else result


def _paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(each) for each in paths]
