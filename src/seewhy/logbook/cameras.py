"""How each camera of a logbook is watched: its stored settings, and the detector that it gets."""

import os
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from seewhy.boxes.classes import people_among
from seewhy.boxes.detections import PERSON
from seewhy.logbook.checking.setups import detector_key, model_key
from seewhy.logbook.examples import in_its_place
from seewhy.logbook.ingest.patterns import NamePattern
from seewhy.logbook.listing import classes_among
from seewhy.logbook.marks import recount_mark
from seewhy.logbook.portraits import PortraitCutter
from seewhy.logbook.store import VisitStore
from seewhy.logbook.store.cameras import StoredCamera
from seewhy.logbook.store.visits import Portrait, Visit
from seewhy.logbook.times import When, seconds_of
from seewhy.logbook.zones import checked_zone
from seewhy.naming.loading import choose_detector
from seewhy.people.background.home import HomeView
from seewhy.people.camera.memory import CameraMemory, SceneryTemplate
from seewhy.people.camera.similarity import View
from seewhy.people.detectors.base import MIN_HEIGHT, Detector, check_min_height, check_threshold
from seewhy.people.detectors.joined import JoinedDetectors
from seewhy.people.footage.pipeline import LOOKS, DetectionSettings, check_looks, detect_for_tracking
from seewhy.people.footage.sources import Source
from seewhy.people.frames import Tracked
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Network
from seewhy.people.tracking.tracker import Tracker, check_dwell
from seewhy.people.wording import UNKNOWN, split_unknown
from seewhy.runtime.errors import BadFile, SeewhyError
from seewhy.runtime.progress import cancellable

#: A camera remembers the latest so many of its false alarms.
_MOST_FALSE_ALARMS = 500


@dataclass(frozen=True)
class RunOptions:
    """The options of one run of `index` or `serve`."""

    model: str | os.PathLike[str] | None = None
    threshold: float | None = None
    min_height: float | None = None
    rate: float | None = None

    # These are stored with each folder or file of the run. One that is not given stays as it was.
    clock: When = None
    pattern: str | None = None

    # These are stored with each camera of the run. One that is not given leaves the camera's own as it is.
    classes: Sequence[str] = ()
    dwell: float | None = None
    looks: float | None = None
    timezone: str | None = None  #: which is also that of the times in the files' names


@dataclass(frozen=True)
class CameraTracking:
    """All that it takes to track one camera. It can be sent to a cluster's worker."""

    detection: DetectionSettings
    has_pictures: bool
    home_view: bytes | None  #: the view on which its marks were drawn, if it has one yet

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes that its visits can have."""
        return *(self.detection.detector.classes or [PERSON]), UNKNOWN

    def portrait_cutter(self) -> PortraitCutter | None:
        """A new cutter for one run, unless the logbook is to store no pictures."""
        return PortraitCutter(self.detection.min_score) if self.has_pictures else None

    def track(
        self, source: Source, cutter: PortraitCutter | None, hindsight: bool
    ) -> Generator[Tracked, None, None]:
        """Track one video or live source, and show its frames to the `cutter` while they have pictures."""
        tracker = Tracker(threshold=self.detection.min_score, home=HomeView(self.home_view))
        with closing(detect_for_tracking(source, self.detection, tracker.weakest)) as detected:
            frames = cancellable(detected)
            yield from tracker.follow(cutter.cutting(frames) if cutter else frames, hindsight)


class CameraSetup:
    """Joins a run's options with what a logbook knows of each camera. Wrong options are refused at once."""

    def __init__(self, options: RunOptions) -> None:
        if options.timezone is not None:
            options = replace(options, timezone=checked_zone(options.timezone))
        if options.pattern and options.clock is not None:
            raise SeewhyError(
                "--clock lays the files end to end, whatever --pattern reads; give one of the two"
            )
        NamePattern(options.pattern or "")
        seconds_of(options.clock, 0)
        self.options = options
        classes, asks_for_unknown = split_unknown(options.classes)
        #: Whether the events of unknown things are announced in this run. They are always stored.
        self.announces_unknown = asks_for_unknown
        detector = choose_detector(options.model, classes)
        self._classes = detector.classes  # as the model spells them
        self._detectors = {self._classes: detector}
        self._model_key = model_key(options.model)
        check_threshold(options.threshold or 0)
        check_min_height(MIN_HEIGHT if options.min_height is None else options.min_height)
        check_dwell(options.dwell or 0)
        check_looks(LOOKS if options.looks is None else options.looks)

    def register(self, store: VisitStore, name: str) -> StoredCamera:
        """Add a camera if it is new, and store the settings that were given.

        A new dwell recounts its zones.
        """
        options = self.options
        with store.writing() as tables:
            before = tables.cameras.add(name)
            camera = replace(
                before,
                classes=self._classes or before.classes,
                dwell=before.dwell if options.dwell is None else options.dwell,
                looks=before.looks if options.looks is None else options.looks,
                timezone=options.timezone or before.timezone,
            )
            if camera != before:
                tables.cameras.save_settings(camera)
            if camera.dwell != before.dwell:
                for mark in tables.events.marks(camera.id).values():
                    if not mark.is_line:
                        recount_mark(tables, camera, mark)
        return camera

    def tracking(self, store: VisitStore, name: str) -> CameraTracking:
        """How a camera is to be tracked now. Raises `BadFile` if the run's model cannot find its classes."""
        detector = self.detector(store, name)
        with store.reading() as tables:
            camera = tables.cameras.named(name)
            home_view = tables.cameras.home_view(camera.id)
            has_pictures = tables.settings.keep_days() > 0
        min_height = self.options.min_height or detector.min_height
        detection = DetectionSettings(detector, self.options.threshold, min_height, looks=camera.looks)
        with store.writing() as tables:
            model = tables.cameras.adopted_model(camera.id) or self._model_key
            tables.cameras.set_detector(camera.id, detector_key(model, detection))
        return CameraTracking(detection, has_pictures, home_view)

    def detector(self, store: VisitStore, name: str) -> Detector:
        """A camera's own model or else the run's, with a memory of the visits that were false alarms.

        Its own model also finds the classes that the owner has named. The run's finds any that it lacks.
        """
        with store.reading() as tables:
            camera = tables.cameras.named(name)
            adopted = tables.cameras.adopted_model(camera.id)
            named = tables.unknown.classes(camera.id)
            false_alarms = []
            detected = tables.visits.with_class(
                tables.visits.wrong(camera.id), tables.visits.classes(camera.id)
            )
            for visit in sorted(detected.tolist(), reverse=True):
                portrait = tables.portraits.get(visit)
                if portrait is not None:
                    false_alarms.append((tables.visits.get(visit), portrait))
                if len(false_alarms) == _MOST_FALSE_ALARMS:
                    break

        things = [_remembered(visit, portrait) for visit, portrait in false_alarms]
        model = _model_from_bytes(adopted) if adopted else None
        wanted = [*map(_as_class, camera.looks_for), *named]
        own_classes = classes_among(model.architecture.classes, wanted) if model else []
        if model is None or not own_classes:
            return _remembering(self._usual_detector(camera, camera.classes), things)
        others = tuple(each for each in camera.looks_for if not classes_among(own_classes, [_as_class(each)]))
        if not others:
            return _remembering(Network(model, () if own_classes == [PERSON] else own_classes), things)
        both = [Network(model, own_classes), self._usual_detector(camera, others)]
        both.sort(key=lambda detector: detector.min_height)  # the first one's holds for both
        return JoinedDetectors(*(_remembering(detector, things) for detector in both))

    def _usual_detector(self, camera: StoredCamera, classes: tuple[str, ...]) -> Detector:
        if classes not in self._detectors:
            try:
                self._detectors[classes] = choose_detector(self.options.model, classes)
            except SeewhyError as error:
                wanted = ", ".join(classes) or "people"
                raise BadFile(camera.name, f"is set to look for {wanted}, but {error}") from error
        return self._detectors[classes]


def _as_class(name: str) -> str:
    """A class as a model names it, for which every word for people is "person"."""
    return PERSON if people_among([name]) else name


def _remembering(detector: Detector, false_alarms: Sequence[SceneryTemplate]) -> Detector:
    """A detector with a memory of some false alarms, if it is one of ours."""
    if not false_alarms or not isinstance(detector, Network):
        return detector
    memory = detector.model.camera or CameraMemory()
    return detector.remembering(replace(memory, templates=(*memory.templates, *false_alarms)))


def _model_from_bytes(data: bytes) -> PeopleModel:
    with TemporaryDirectory() as folder:
        path = Path(folder, "model")
        path.write_bytes(data)
        return PeopleModel.load(path)


def _remembered(visit: Visit, portrait: Portrait) -> SceneryTemplate:
    """A false alarm as a camera's memory holds it: its portrait, put back in its place in an empty frame."""
    frame = in_its_place(portrait, Image.new("L", (visit.width, visit.height)))
    return SceneryTemplate(View.of(frame, portrait.box), visit.width / visit.height)
