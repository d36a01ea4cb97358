"""The work of `words where`: locating a word in many photos, and writing their heat maps and boxes."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.datasets.formats import coco as coco_format
from seewhy.boxes.datasets.yolo_labels import YoloLabels
from seewhy.boxes.geometry import as_boxes
from seewhy.media.images import open_image
from seewhy.runtime.atomic import atomic_write, check_writable
from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.mapping import map_files
from seewhy.runtime.paths import relative_name
from seewhy.words.collection.reading import Photo, read_several
from seewhy.words.dictionary.encoding import NOTHING_READ
from seewhy.words.opening import open_locator
from seewhy.words.tagging.heatmap import draw_place
from seewhy.words.tagging.where import Place

_DRAWING_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
# The longest side of a drawing, in pixels.
_LONGEST_SIDE = 2000


def locate_all(
    model: Path,
    inputs: Sequence[Path],
    word: str,
    drawings: Path | None,
    coco: Path | None,
    yolo: Path | None,
) -> Iterator[tuple[str, Place]]:
    """Locate `word` in each photo of `inputs`, and yield the photo's name and the place as it is found.

    `drawings` is the file for one photo's heat map, or the folder for several. `coco` is a file and `yolo`
    a folder for the boxes. Of several photos, one that cannot be read is skipped; a single one is an error.
    """
    is_single = len(inputs) == 1 and not inputs[0].is_dir()
    photos = [Photo(inputs[0].name, inputs[0])] if is_single else read_several(inputs).photos
    if drawings and is_single != (drawings.suffix.lower() in _DRAWING_SUFFIXES):
        raise SeewhyError(
            f"{drawings}: name a .png, .jpg or .webp file for one photo, or a folder for several"
        )
    protected = [model, *(photo.path for photo in photos)]
    if coco:
        check_writable(coco, protected)
    if drawings and is_single:
        check_writable(drawings, protected)

    locate = open_locator(model, word)
    yolo_labels = YoloLabels(yolo, coco_format.MODEL_LABELLED) if yolo else None
    places: Iterable[tuple[Photo, Place]]
    if is_single:
        places = [(photos[0], locate(photos[0].path))]
    else:
        places = map_files(lambda photo: locate(photo.path), photos)
    class_name = None  # the word as the model spells it, once a photo has been read
    coco_photos = []
    for photo, place in places:
        class_name = place.word
        xyxy = as_boxes(place.boxes)
        if drawings:
            _draw(photo, place, drawings if is_single else drawings / f"{photo.name}.heat.jpg")
        if yolo_labels:
            yolo_labels.add(photo.name, None, place.size, xyxy, [class_name] * len(xyxy))
        if coco:
            name = relative_name(photo.path.absolute(), coco.absolute().parent)
            coco_photos.append(Annotated(name, xyxy=xyxy, size=place.size))
        yield photo.name, place
    if class_name is None:
        raise SeewhyError(NOTHING_READ)
    if coco:
        coco_format.write(coco_format.predictions_document(coco_photos, class_name), coco)
    for output in (drawings, coco, yolo):
        if output:
            log.info("wrote %s", output)


def _draw(photo: Photo, place: Place, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as temporary:
        draw_place(open_image(photo.path, _LONGEST_SIDE), place).save(temporary)
