"""The one image loader: any picture, as upright 8-bit RGB."""

import io
import math
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from pillow_heif import HeifImageFile

from seewhy.media.finding import is_raw
from seewhy.media.raw import largest_preview, raw_orientation
from seewhy.runtime.errors import BadFile, SeewhyError
from seewhy.runtime.threads import SharedContext

ImageSource = str | os.PathLike[str] | Image.Image | np.ndarray

#: The largest picture that is decoded.
MAX_PIXELS = 250_000_000
#: Pictures with more pixels are decoded one at a time, since one in every thread would fill the memory.
_HUGE_PIXELS = 64_000_000
_huge_picture_lock = threading.Lock()
#: So much of a RAW file is searched for its preview.
_MAX_RAW_BYTES = 512 << 20
#: Floats that a filter pushed past 1, up to this value, are still on the scale from 0 to 1.
_FLOAT_OVERSHOOT = 1.1
#: The colour that shows through transparent pixels.
_BACKGROUND = (255, 255, 255)

# Pillow knows more, but some of its readers are little tested, and EPS would run Ghostscript.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")

# The EXIF orientation of a picture that is stored upright.
_UPRIGHT = 1
# The EXIF orientations in which width and height change places.
_SIDEWAYS = range(5, 9)
# What makes a picture upright, for each EXIF orientation but `_UPRIGHT`.
_TRANSPOSITIONS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Pillow refuses twice this setting, which by default is less than a 200-megapixel phone's photo.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2)


@dataclass(frozen=True)
class ImageHeader:
    """The size of the upright picture, and the EXIF orientation (1 to 8) of the stored one."""

    width: int
    height: int
    orientation: int

    @property
    def is_sideways(self) -> bool:
        """Whether the stored picture has its width and height swapped."""
        return self.orientation in _SIDEWAYS


def open_image(source: ImageSource, max_side: int | None = None) -> Image.Image:
    """Return the upright RGB picture, shrunk to `max_side` if it is larger. It may be `source` itself."""
    if isinstance(source, np.ndarray):
        return _prepare(_from_array(source), _UPRIGHT, max_side)
    if isinstance(source, Image.Image):
        if not source.width or not source.height:
            raise SeewhyError("the image has no pixels")
        return _prepare(source, _orientation(source), max_side)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"an image is a path, a PIL image or an RGB array, not {type(source).__name__}")
    with opened(Path(source)) as (image, orientation), _lock_if_huge(image):
        return _prepare(image, orientation, max_side, may_alter=True)


def open_reduced(path: Path, long_side: int, short_side: int) -> Image.Image:
    """Return the upright RGB picture, cheaply reduced by a whole factor, with sides no less than these."""
    with opened(path) as (image, orientation), _lock_if_huge(image):
        longest = max(image.size)
        scale = max(long_side / longest, short_side / min(image.size))
        image.draft(None, (math.ceil(image.width * scale), math.ceil(image.height * scale)))
        picture = _prepare(image, orientation, None, may_alter=True)
        # Averaging blocks is crude, so twice the size that is needed is left for the caller's own filter.
        factor = int(max(picture.size) / (2 * longest * scale))
        return picture.reduce(max(1, factor))


def load_image(source: ImageSource, max_side: int | None = None) -> np.ndarray:
    """Return the upright picture as (H, W, 3) uint8 RGB. It may be `source` itself: do not write to it."""
    if isinstance(source, np.ndarray) and source.dtype == np.uint8 and source.shape[2:] == (3,):
        longest = max(source.shape[:2])
        if source.size and longest <= (max_side or longest):
            return source
    return np.asarray(open_image(source, max_side))


def image_header(path: Path) -> ImageHeader:
    """Read a picture's size without decoding it."""
    with opened(path) as (image, orientation):
        width, height = image.size
        if orientation in _SIDEWAYS and not _is_oriented_by_pillow(image):
            width, height = height, width
        return ImageHeader(width, height, orientation)


def decode_image(data: bytes, path: Path) -> np.ndarray:
    """Return the RGB array of a picture that was stored inside the file at `path`."""
    with _as_bad_file(path):
        return np.asarray(_prepare(_open_by_content(io.BytesIO(data)), _UPRIGHT, None))


@contextmanager
def opened(path: Path) -> Iterator[tuple[Image.Image, int]]:
    """Yield the picture in a file, not yet decoded, and its EXIF orientation. Failures become `BadFile`."""
    with _as_bad_file(path), path.open("rb") as stream:
        if not stream.peek(1):
            raise BadFile(path, "is empty")
        if is_raw(path):
            data = stream.read(min(os.fstat(stream.fileno()).st_size, _MAX_RAW_BYTES))
            preview = largest_preview(data)
            if preview:
                image = _open_by_content(io.BytesIO(preview))
                orientation = raw_orientation(data)
                yield image, orientation if orientation in _TRANSPOSITIONS else _orientation(image)
                return
        image = _open_by_content(
            stream
        )  # of a RAW file with no JPEG in it, this finds the uncompressed thumbnail
        yield image, _orientation(image)


def encode_image(image: Image.Image, kind: str, **settings: int) -> bytes:
    """Return the bytes of a picture file in Pillow's format `kind`, such as "JPEG"."""
    buffer = io.BytesIO()
    image.save(buffer, kind, **settings)
    return buffer.getvalue()


def _lock_if_huge(image: Image.Image) -> AbstractContextManager[object]:
    return _huge_picture_lock if image.width * image.height > _HUGE_PIXELS else nullcontext()


@contextmanager
def _ignoring_pillow() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")
        yield


_quiet_decoders = SharedContext(_ignoring_pillow)


@contextmanager
def _as_bad_file(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises into `BadFile`, and silence its warnings about odd metadata."""
    try:
        with _quiet_decoders:
            yield
    except BadFile:
        raise
    except UnidentifiedImageError as error:
        cause = "is a RAW file with no preview" if is_raw(path) else "is not a picture of a known kind"
        raise BadFile(path, f"{cause}; export it as JPEG or PNG") from error
    except Image.DecompressionBombError as error:
        raise BadFile(path, f"has more than {MAX_PIXELS // 10**6} megapixels; make it smaller") from error
    except MemoryError as error:
        raise BadFile(path, "does not fit in memory; make it smaller") from error
    except Exception as error:  # on a damaged file, the decoders raise a dozen types
        cause = getattr(error, "strerror", None) or f"is truncated or damaged ({str(error).strip()})"
        raise BadFile(path, cause) from error


def _open_by_content(stream: BinaryIO) -> Image.Image:
    """Open a picture by its content, whatever its name."""
    try:
        image = Image.open(stream, formats=_FORMATS)
    except UnidentifiedImageError:
        stream.seek(0)
        is_heif = stream.read(8)[4:] == b"ftyp"
        if not is_heif:
            raise
        stream.seek(0)
        image = HeifImageFile(stream)
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    return image


def _orientation(image: Image.Image) -> int:
    try:
        # Use the base class's method: PNG's own decodes all the pixels, in case EXIF follows them.
        value = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    except Exception:  # damaged metadata must not cost the picture
        return _UPRIGHT
    return int(value) if value in _TRANSPOSITIONS else _UPRIGHT


def _is_oriented_by_pillow(image: Image.Image) -> bool:
    """Return whether Pillow applies the orientation unasked, as its TIFF reader does."""
    return image.format == "TIFF"


def _prepare(
    image: Image.Image, orientation: int, max_side: int | None, may_alter: bool = False
) -> Image.Image:
    """Decode a picture to upright RGB, within `max_side`. `image` itself is changed only if `may_alter`."""
    turn = None if _is_oriented_by_pillow(image) else _TRANSPOSITIONS.get(orientation)
    size = image.size
    box = None
    if max_side is not None and max(size) > max_side:
        scale = max_side / max(size)
        size = max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
        draft = image.draft(None, size) if may_alter else None  # JPEG decodes faster at 1/2, 1/4 or 1/8
        if draft:
            _, box = draft
    image.load()
    image = _to_rgb(image)
    if image.size != size:
        image = image.resize(size, Image.Resampling.BICUBIC, box, reducing_gap=3)
    if turn is not None:
        image = image.transpose(turn)
    if turn is not None or may_alter:
        # Its metadata would have it turned again. Pillow's WebP reader needs the frame's time stamp.
        image.info = {key: value for key, value in image.info.items() if key == "timestamp"}
    return image


def _to_rgb(image: Image.Image) -> Image.Image:
    """Convert any mode to 8-bit RGB, with transparency flattened."""
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        image = Image.fromarray(_to_uint8(np.asarray(image)))
    if image.has_transparency_data:
        layer = image.convert("RGBA")
        image = Image.new("RGB", image.size, _BACKGROUND)
        image.paste(layer, mask=layer)
    return image if image.mode == "RGB" else image.convert("RGB")


def _to_uint8(values: np.ndarray) -> np.ndarray:
    """Rescale samples to uint8. White is the first of 1 (floats only), 255, 4095 and 65535 to cover all."""
    samples = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    top = float(samples.max())
    if values.dtype.kind not in "iu" and top <= _FLOAT_OVERSHOOT:
        white = 1.0
    else:
        white = next((level for level in (255, 4095, 65535) if top <= level), top)
    samples *= 255 / white
    return samples.clip(0, 255, out=samples).round(out=samples).astype(np.uint8)


def _from_array(array: np.ndarray) -> Image.Image:
    if array.shape[2:] == (1,):
        array = array[..., 0]
    is_picture = array.ndim == 2 or array.shape[2:] in ((3,), (4,))
    if not is_picture or not array.size or array.dtype.kind not in "biuf":
        raise SeewhyError(f"an image array holds numbers of shape (H, W, 3), not {array.dtype} {array.shape}")
    return Image.fromarray(array if array.dtype == np.uint8 else _to_uint8(array))
