"""What a photo's file says of it: its size, when it was taken, and with what."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from PIL import ExifTags, Image

from seewhy.media.finding import is_raw
from seewhy.media.images import image_header, opened
from seewhy.words.collection.dates import first_date
from seewhy.words.collection.formats.embedded import read_embedded

_Tag = ExifTags.Base


class Details(NamedTuple):
    """A row of the table `details`."""

    taken: str | None
    width: int
    height: int


def read_details(path: Path) -> Details:
    header = image_header(path)
    return Details(exif_date(read_exif(path)) or read_embedded(path).taken, header.width, header.height)


def read_camera(path: Path) -> list[str]:
    """The camera, the lens and the exposure, as lines to show, as far as the file gives them."""
    exif = read_exif(path)
    make, model, lens = (_text(exif.get(tag)) for tag in (_Tag.Make, _Tag.Model, _Tag.LensModel))
    camera = model if model.lower().startswith(make.lower().partition(" ")[0]) else f"{make} {model}"
    return [line for line in (camera.strip(), lens, " · ".join(_exposure(exif))) if line]


def read_exif(path: Path) -> dict[int, Any]:
    with opened(path) as (image, _), suppress(Exception):  # damaged metadata must not cost the photo
        exif = Image.Image.getexif(image)  # PNG's own method would decode the whole picture
        return _flat(exif) | (_raw_exif(path) if is_raw(path) else {})
    return {}


def _raw_exif(path: Path) -> dict[int, Any]:
    """Most RAW kinds are laid out as TIFF, and their previews carry no EXIF."""
    with path.open("rb") as stream, suppress(SyntaxError):
        exif = Image.Exif()
        exif.load_from_fp(stream)
        return _flat(exif)
    return {}


def _flat(exif: Image.Exif) -> dict[int, Any]:
    return {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}


def exif_date(exif: Mapping[int, Any]) -> str | None:
    return first_date(_text(exif.get(tag))[:19] for tag in (_Tag.DateTimeOriginal, _Tag.DateTimeDigitized))


def _exposure(exif: Mapping[int, Any]) -> Iterator[str]:
    tags = _Tag.FocalLength, _Tag.FNumber, _Tag.ExposureTime, _Tag.ISOSpeedRatings
    for tag, form in zip(tags, ("{:.3g} mm", "f/{:.2g}", "{:g} s", "ISO {:.0f}"), strict=True):
        with suppress(TypeError, ValueError, ZeroDivisionError):
            if (value := float(exif.get(tag, 0))) > 0:
                yield (
                    f"1/{1 / value:.0f} s" if tag == _Tag.ExposureTime and value < 0.3 else form.format(value)
                )


def _text(value: object) -> str:
    return value.partition("\0")[0].strip() if isinstance(value, str) else ""
