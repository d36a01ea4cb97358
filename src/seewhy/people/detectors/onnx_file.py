"""A detector that the user has as an ONNX file, such as a YOLO. `onnx_layouts` reads its outputs."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image

from seewhy.boxes.classes import COCO_BY_ID, COCO_IN_ORDER
from seewhy.people.detectors.general import Candidates, GeneralDetector
from seewhy.people.detectors.onnx_layouts import FLAT_COLUMNS, Outputs, Size, recognise_layout
from seewhy.people.detectors.onnx_levels import LevelsTrial, unchanged
from seewhy.runtime.errors import BadFile, log
from seewhy.runtime.inference import Session

#: The level with which every YOLO pads a picture.
_GREY = 114
#: The side of the input, in pixels, for a network that takes any size and names none.
_USUAL_SIDE = 640
#: The name of the second input of RT-DETR and D-FINE: the size to which they scale their boxes.
_SIZES_INPUT = "orig_target_sizes"
#: The kinds of number that a picture can be given in, by ONNX Runtime's names for them.
_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}
#: What YOLO-NAS's export puts before the names of its outputs.
_OUTPUT_PREFIX = re.compile(r"^graph\d+_")
#: The tasks, as Ultralytics names them, whose models give upright boxes.
_TASKS_WITH_BOXES = ("detect", "segment", "pose")
#: The classes that are assumed for a file that names none, by their number.
_USUAL_NAMES = {len(names): names for names in (("person",), COCO_IN_ORDER, COCO_BY_ID)}
#: A class with a higher number than this is ignored, so that a damaged file cannot exhaust the memory.
_HIGHEST_LABEL = 10**5
_KNOWN_MAKERS = "Ultralytics, YOLOX, YOLO-NAS, RT-DETR, D-FINE and RF-DETR"


class OnnxFile(GeneralDetector):
    """An ONNX detector, whose layout is told from its metadata and from its outputs for a blank picture.

    It pickles with the file's bytes, as `graph`, since a cluster's workers may not have the file.
    """

    def __init__(self, path: Path, classes: Sequence[str] = (), graph: bytes | None = None) -> None:
        if graph is None and not path.is_file():
            raise BadFile(path, "no such file; name an ONNX detector")
        self.path = path
        self._graph = graph
        self._session = Session(lambda: graph or path)
        try:
            metadata = self._session.metadata()
            self._size = self._input_size(metadata)
            names = _class_names(metadata)
            width, height = self._size
            blank_outputs = self._run(np.full((height, width, 3), _GREY / 255))
        except BadFile:
            raise
        except Exception as error:  # ONNX Runtime's errors have no narrower base
            cause = _short_cause(error)
            raise BadFile(path, f"cannot be run as an ONNX model ({cause}); export it again") from error

        task = metadata.get("task", "detect")
        if task not in _TASKS_WITH_BOXES:
            raise BadFile(path, f"is a model for the task {task!r}, which gives no upright boxes")
        layout = recognise_layout(blank_outputs, self._size, names, metadata.get("head", ""))
        if layout is None:
            raise self._unknown_layout()
        self._layout = layout
        choices = (unchanged,) if self._input_type() is np.uint8 else layout.levels
        white = np.full((height, width, 3), 255, np.float32)
        self._trial = LevelsTrial(self._decoded, choices, layout.threshold, white)
        self.nms_iou = layout.nms_iou
        stated_threshold = metadata.get("threshold", "")
        is_our_export = re.fullmatch(r"[01]\.\d+", stated_threshold)
        self.threshold = float(stated_threshold) if is_our_export else layout.threshold
        super().__init__(str(path), names or self._assume_names(layout.classes), classes)

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxFile, (self.path, self.classes, self._graph or self.path.read_bytes())

    def candidates(self, picture: Image.Image, min_height: float) -> Candidates:
        """Fit the picture into the network's input, run it, and return its boxes in the picture's pixels.

        The input has one size, so `min_height` changes nothing here.
        """
        scaled_size, corner = self._placement(picture.size)
        scaled = picture.resize(scaled_size.tolist(), Image.Resampling.BILINEAR, reducing_gap=3)
        canvas = Image.new("RGB", self._size, (_GREY, _GREY, _GREY))
        canvas.paste(scaled, tuple(corner.tolist()))
        found = self._trial.candidates(np.asarray(canvas, np.float32))
        xyxy = (found.xyxy - np.tile(corner, 2)) * np.tile(picture.size / scaled_size, 2)
        return found._replace(xyxy=xyxy)

    def _decoded(self, pixels: np.ndarray) -> Candidates:
        """Run the network on normalised pixels (h, w, 3), and return its boxes in those pixels."""
        return self._layout.decode(self._run(pixels), self._size)

    def _placement(self, picture_size: Size) -> tuple[np.ndarray, np.ndarray]:
        """Return a picture's size (2,) within the input, and its top left corner (2,), in whole pixels."""
        input_size = np.array(self._size)
        origin = np.zeros(2, int)
        if self._layout.fit == "stretched":
            return input_size, origin
        scale = min(input_size / picture_size)
        scaled_size = np.multiply(picture_size, scale).round().clip(1).astype(int)
        if self._layout.fit == "top left":
            return scaled_size, origin
        return scaled_size, (input_size - scaled_size) // 2

    def _input_size(self, metadata: Mapping[str, str]) -> Size:
        """Return the width and height that the network takes: the graph's, or else the metadata's."""
        picture, *others = self._session.get_inputs()
        has_known_inputs = all(each.name == _SIZES_INPUT for each in others)
        if not has_known_inputs or len(picture.shape) != 4 or picture.type not in _INPUT_TYPES:
            raise self._unknown_layout()
        _, channels, height, width = picture.shape
        if _fixed_or(channels, 3) != 3:
            raise self._unknown_layout()
        # `imgsz` is the height and the width, or one number for both.
        sides = [int(side) for side in re.findall(r"\d+", metadata.get("imgsz", ""))] or [_USUAL_SIDE]
        return _fixed_or(width, sides[-1]), _fixed_or(height, sides[0])

    def _input_type(self) -> type:
        """Return the kind of number that the network takes its picture in."""
        return _INPUT_TYPES[self._session.get_inputs()[0].type]

    def _run(self, pixels: np.ndarray) -> Outputs:
        """Run the network on normalised pixels (h, w, 3), and return its outputs without their batch axis.

        A network that was exported for a batch gets the picture that many times.
        """
        picture, *others = self._session.get_inputs()
        batch = _fixed_or(picture.shape[0], 1)
        inputs: dict[str, np.ndarray] = {
            picture.name: np.stack([pixels.transpose(2, 0, 1)] * batch).astype(self._input_type(), order="C")
        }
        if others:
            inputs[_SIZES_INPUT] = np.array([self._size] * batch, np.int64)
        results = self._session.run(None, inputs)
        if len(results) == 1 and np.shape(results[0])[1:] == (FLAT_COLUMNS,):
            (table,) = results
            return {"flat": table[table[:, 0] == 0, 1:].astype(np.float32)}
        outputs = {}
        for output, values in zip(self._session.get_outputs(), results, strict=True):
            has_batch_axis = np.shape(values)[:1] == (batch,)
            if has_batch_axis:
                outputs[_OUTPUT_PREFIX.sub("", output.name)] = values[0].astype(np.float32)
        return outputs

    def _assume_names(self, count: int) -> Sequence[str]:
        """Return names for the `count` classes of a file that has none: the usual ones, or else numbers."""
        if count not in _USUAL_NAMES:
            return [str(label) for label in range(count)]
        if self._graph is None:  # a worker's copy need not say it again
            assumed = "people" if count == 1 else "COCO's classes"
            log.info("%s: names no classes, and is taken to find %s", self.path, assumed)
        return _USUAL_NAMES[count]

    def _unknown_layout(self) -> BadFile:
        takes = _describe_tensors(self._session.get_inputs())
        gives = _describe_tensors(self._session.get_outputs())
        cause = f"takes {takes} and gives {gives}, which is no known layout"
        return BadFile(self.path, f"{cause}; those of {_KNOWN_MAKERS} are known")


def _fixed_or(dimension: int | str | None, default: int) -> int:
    """Return a tensor's dimension if the graph fixes it, or else `default`."""
    return dimension if isinstance(dimension, int) and dimension > 0 else default


def _class_names(metadata: Mapping[str, str]) -> Sequence[str]:
    """Return the names in a file's metadata by class number, with "" for a number that is skipped.

    Ultralytics writes them as Python prints a dictionary or a list. YAML reads that, and JSON too.
    RF-DETR has them in a JSON document of its own.
    """
    if "rfdetr_inference" in metadata:
        document = json.loads(metadata["rfdetr_inference"])
        names = document.get("class_id_to_name") or document.get("class_names")
    else:
        names = yaml.load(metadata.get("names") or metadata.get("class_names") or "[]", yaml.BaseLoader)
    if isinstance(names, dict):
        highest = min(max(int(label) for label in names), _HIGHEST_LABEL)
        return [str(names.get(str(label), "")) for label in range(highest + 1)]
    if isinstance(names, list):
        return [str(name) for name in names]
    return []


def _describe_tensors(tensors: Sequence[Any]) -> str:
    """Return a session's inputs or outputs for a message, as in "images 1×3×640×640"."""
    return ", ".join(f"{tensor.name} {'×'.join(map(str, tensor.shape))}" for tensor in tensors)


def _short_cause(error: Exception) -> str:
    """Return the end of ONNX Runtime's message, which names the cause, on one line."""
    _, _, cause = str(error).rpartition("failed:")
    return " ".join(cause.split())[:300]
