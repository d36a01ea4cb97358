"""A detector that the user has as an ONNX file."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image

from seewhy.boxes.classes import COCO_BY_ID, COCO_IN_ORDER
from seewhy.people.detectors.general import Candidates, GeneralDetector
from seewhy.people.detectors.onnx_layouts import Outputs, Size, recognised
from seewhy.runtime.errors import BadFile, log
from seewhy.runtime.inference import Session

_GREY = 114  # the level with which every YOLO pads a picture
_USUAL_SIDE = 640  # in pixels, for a network that takes any size and names none
_SIZES = "orig_target_sizes"  # the second input of RT-DETR and D-FINE
#: For a file without names, by its number of classes.
_USUAL_NAMES = {len(names): names for names in (("person",), COCO_IN_ORDER, COCO_BY_ID)}
_KNOWN = "Ultralytics, YOLOX, RT-DETR, D-FINE and RF-DETR"


class OnnxFile(GeneralDetector):
    """`graph` stands in for the file on a machine that does not have it."""

    def __init__(self, path: Path, classes: Sequence[str] = (), graph: bytes | None = None) -> None:
        if graph is None and not path.is_file():
            raise BadFile(path, "no such file; name an ONNX detector")
        self.path = path
        self._graph = graph
        self._session = Session(lambda: graph or path)
        try:
            metadata = self._session.metadata()
            self._size = self._input_size(metadata)
            names = _names(metadata)
            outputs = self._run(np.full((self._size[1], self._size[0], 3), _GREY / 255))
        except BadFile:
            raise
        except Exception as error:  # ONNX Runtime's errors have no narrower base
            cause = " ".join(str(error).rpartition("failed:")[2].split())[:300]
            raise BadFile(path, f"cannot be run as an ONNX model ({cause}); export it again") from error
        if (task := metadata.get("task", "detect")) not in ("detect", "segment", "pose"):
            raise BadFile(path, f"is a model for the task {task!r}, which gives no upright boxes")
        if not (layout := recognised(outputs, self._size, len(names), metadata.get("head", ""))):
            raise self._unknown()
        self._layout = layout
        self.same = layout.same
        own_threshold = re.fullmatch(r"[01]\.\d+", metadata.get("threshold", ""))  # as `export` writes it
        self.threshold = float(own_threshold[0]) if own_threshold else layout.threshold
        if not names and graph is None and layout.classes in _USUAL_NAMES:
            assumed = "people" if layout.classes == 1 else "COCO's classes"
            log.info("%s: names no classes, and is taken to find %s", path, assumed)
        names = names or _USUAL_NAMES.get(layout.classes) or list(map(str, range(layout.classes)))
        super().__init__(str(path), names, classes)

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxFile, (self.path, self.classes, self._graph or self.path.read_bytes())

    def candidates(self, picture: Image.Image, min_height: float) -> Candidates:
        """The network has one size, so `min_height` cannot make it look closer."""
        fit = self._layout.fit
        size = np.array(self._size)
        shown = size if fit == "stretched" else np.multiply(picture.size, min(size / picture.size))
        shown = shown.round().clip(1).astype(int)
        corner = (size - shown) // 2 if fit == "centred" else size * 0
        canvas = Image.new("RGB", self._size, (_GREY,) * 3)
        resized = picture.resize(shown.tolist(), Image.Resampling.BILINEAR, reducing_gap=3)
        canvas.paste(resized, tuple(corner.tolist()))
        outputs = self._run(self._layout.levels(np.asarray(canvas, np.float32)))
        found = self._layout.decode(outputs, self._size)
        return found._replace(xyxy=(found.xyxy - np.tile(corner, 2)) * np.tile(picture.size / shown, 2))

    def _input_size(self, metadata: Mapping[str, str]) -> Size:
        picture, *others = self._session.get_inputs()
        is_picture = len(picture.shape) == 4 and _fixed(picture.shape[1], 3) == 3 and "float" in picture.type
        if not is_picture or any(each.name != _SIZES for each in others):
            raise self._unknown()
        sides = [int(side) for side in re.findall(r"\d+", metadata.get("imgsz", ""))] or [_USUAL_SIDE]
        return _fixed(picture.shape[3], sides[-1]), _fixed(picture.shape[2], sides[0])

    def _run(self, levels: np.ndarray) -> Outputs:
        """A network that was exported for a batch gets the picture that many times."""
        picture, *others = self._session.get_inputs()
        batch = _fixed(picture.shape[0], 1)
        kind = np.float16 if "float16" in picture.type else np.float32
        inputs = {picture.name: np.stack([levels.transpose(2, 0, 1)] * batch, dtype=kind)}
        inputs |= {each.name: np.array([self._size] * batch, np.int64) for each in others}
        outputs = zip(self._session.get_outputs(), self._session.run(None, inputs), strict=True)
        return {each.name: x[0].astype(np.float32) for each, x in outputs if np.shape(x)[:1] == (batch,)}

    def _unknown(self) -> BadFile:
        takes, gives = (
            ", ".join(f"{each.name} {'×'.join(map(str, each.shape))}" for each in ends)
            for ends in (self._session.get_inputs(), self._session.get_outputs())
        )
        cause = f"takes {takes} and gives {gives}, which is no known layout"
        return BadFile(self.path, f"{cause}; those of {_KNOWN} are known")


def _fixed(dimension: int | str | None, otherwise: int) -> int:
    return dimension if isinstance(dimension, int) and dimension > 0 else otherwise


def _names(metadata: Mapping[str, str]) -> Sequence[str]:
    """Ultralytics writes them as Python prints a dictionary or a list, which YAML reads, as it does JSON."""
    names = yaml.load(metadata.get("names") or metadata.get("class_names") or "[]", yaml.BaseLoader)
    if isinstance(names, dict):
        return [str(names.get(str(number), "")) for number in range(min(max(map(int, names)), 10**5) + 1)]
    return list(map(str, names)) if isinstance(names, list) else []
