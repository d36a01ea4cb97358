"""Reading facts from a photo's file: its size, when it was taken, and with what camera and exposure."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from PIL import ExifTags, Image

from seewhy.media.finding import is_raw
from seewhy.media.images import image_header, opened
from seewhy.words.collection.annotations import Annotations, parse_position, parse_rating
from seewhy.words.collection.dates import first_date
from seewhy.words.collection.formats.embedded import read_embedded

_Tag = ExifTags.Base
_Gps = ExifTags.GPS

# The settings of an exposure in the order shown, each with its format.
_EXPOSURE_FORMATS = {
    _Tag.FocalLength: "{:.3g} mm",
    _Tag.FNumber: "f/{:.2g}",
    _Tag.ExposureTime: "{:g} s",
    _Tag.ISOSpeedRatings: "ISO {:.0f}",
}
# Seconds. A shorter exposure time is shown as a fraction.
_FRACTION_BELOW = 0.3
# Characters in an EXIF date and time, without any zone that follows.
_DATE_LENGTH = len("YYYY:MM:DD HH:MM:SS")


class Details(NamedTuple):
    """When a photo was taken, if its file says, its upright size in pixels, and a video's length."""

    taken: str | None
    width: int
    height: int
    seconds: float | None = None


def read_details(path: Path) -> Details:
    """Read a photo's size and date. The date is EXIF's, or else that of its other embedded metadata."""
    header = image_header(path)
    taken = exif_date(read_exif(path)) or read_embedded(path).taken
    return Details(taken, header.width, header.height)


def read_camera(path: Path) -> list[str]:
    """Return a line to show for each of the camera, the lens and the exposure that the file gives."""
    exif = read_exif(path)
    make, model = exif_camera(exif)
    brand, _, _ = make.partition(" ")  # "NIKON CORPORATION" makes the model "NIKON D70"
    camera = model if model.lower().startswith(brand.lower()) else f"{make} {model}"
    lines = camera.strip(), _text(exif.get(_Tag.LensModel)), " · ".join(_exposure(exif))
    return [line for line in lines if line]


def read_exif(path: Path) -> dict[int, Any]:
    """Return a photo's EXIF values by their tag numbers. Damaged metadata gives none, and no error."""
    with opened(path) as (image, _), suppress(Exception):
        exif = Image.Image.getexif(image)  # PNG's own method would decode the whole picture
        values = _flat(exif)
        if is_raw(path):
            values |= _raw_exif(path)
        return values
    return {}


def _raw_exif(path: Path) -> dict[int, Any]:
    """Read a RAW file as TIFF, as most kinds are laid out. The preview that is opened carries no EXIF."""
    with path.open("rb") as stream, suppress(SyntaxError):
        exif = Image.Exif()
        exif.load_from_fp(stream)
        return _flat(exif)
    return {}


def _flat(exif: Image.Exif) -> dict[int, Any]:
    """Merge the main directory of tags with the Exif directory, which has the dates and the exposure.

    The GPS directory, whose tags have numbers of their own, is the value of the tag that points to it.
    """
    values = {**exif, **exif.get_ifd(ExifTags.IFD.Exif), _Tag.GPSInfo: {}}
    with suppress(Exception):  # a damaged position must not cost the date
        values[_Tag.GPSInfo] = exif.get_ifd(ExifTags.IFD.GPSInfo)
    return values


def exif_date(exif: Mapping[int, Any]) -> str | None:
    """Return when a photo was taken, or else digitised, if its EXIF has a valid date for either."""
    tags = _Tag.DateTimeOriginal, _Tag.DateTimeDigitized
    return first_date(_text(exif.get(tag))[:_DATE_LENGTH] for tag in tags)


def exif_camera(exif: Mapping[int, Any]) -> tuple[str, str]:
    """Return the make and the model of a photo's camera, each of which may be empty."""
    return _text(exif.get(_Tag.Make)), _text(exif.get(_Tag.Model))


def exif_annotations(exif: Mapping[int, Any]) -> Annotations:
    """Return the rating and the GPS position in a photo's EXIF."""
    gps = exif.get(_Tag.GPSInfo, {})
    latitude = _degrees(gps.get(_Gps.GPSLatitude), gps.get(_Gps.GPSLatitudeRef))
    longitude = _degrees(gps.get(_Gps.GPSLongitude), gps.get(_Gps.GPSLongitudeRef))
    return Annotations(parse_rating(exif.get(_Tag.Rating)), parse_position(latitude, longitude))


def _degrees(parts: Any, direction: object) -> float | None:
    """Return a GPS coordinate from its degrees, minutes and seconds. Some cameras write 0/0 for 0."""
    try:
        numbers = [float(part) for part in parts]
    except (TypeError, ValueError):
        return None
    degrees = sum(number / 60**place for place, number in enumerate(numbers) if not math.isnan(number))
    return -degrees if _text(direction) in ("S", "W") else degrees


def _exposure(exif: Mapping[int, Any]) -> Iterator[str]:
    """Yield each setting of the exposure that the EXIF gives as a positive number, as text."""
    for tag, form in _EXPOSURE_FORMATS.items():
        try:
            value = float(exif.get(tag, 0))
        except (TypeError, ValueError, ZeroDivisionError):
            continue
        if tag == _Tag.ExposureTime and 0 < value < _FRACTION_BELOW:
            yield f"1/{1 / value:.0f} s"
        elif value > 0:
            yield form.format(value)


def _text(value: object) -> str:
    """Return an EXIF string up to its terminating NUL, or "" for a value of any other type."""
    if not isinstance(value, str):
        return ""
    text, _, _ = value.partition("\0")
    return text.strip()
