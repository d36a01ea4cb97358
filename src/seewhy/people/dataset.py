"""A labelled picture, whatever format it came from."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from seewhy.people.boxes import as_boxes


def _none() -> np.ndarray:
    return np.zeros(0, np.float32)


@dataclass(frozen=True, eq=False, slots=True)
class Annotated:
    """One photo or video frame with its people. `(name, frame)` is unique within a data set."""

    name: str  #: the photo or video, as a relative POSIX path
    path: Path | None = None  #: where it lies, if it was found
    frame: int | None = None  #: from 0, if `path` is a video
    xyxy: np.ndarray = field(default_factory=_none)  #: (n, 4) people
    ignore: np.ndarray = field(
        default_factory=_none
    )  #: (m, 4) regions that are neither person nor background
    visibility: np.ndarray = field(default_factory=_none)  #: (n,) visible shares; 1 if left out
    upright: np.ndarray = field(default_factory=_none)  #: (n,) whole standing bodies; true if left out
    size: tuple[int, int] | None = None  #: width and height, upright
    image_id: int | str | None = None
    caltech: bool = False  #: from Caltech's own files, for which the protocol has two more rules

    def __post_init__(self) -> None:
        object.__setattr__(self, "xyxy", as_boxes(self.xyxy))
        object.__setattr__(self, "ignore", as_boxes(self.ignore))
        for name, dtype in (("visibility", np.float32), ("upright", np.bool_)):
            given = getattr(self, name)
            object.__setattr__(
                self, name, np.asarray(given if len(given) else np.ones(len(self.xyxy)), dtype)
            )

    @property
    def title(self) -> str:
        return self.name if self.frame is None else f"{self.name}, frame {self.frame}"
