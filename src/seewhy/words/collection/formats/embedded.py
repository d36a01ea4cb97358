"""Keywords and dates inside a photo: XMP, IPTC and Windows' EXIF tag. The pixels are never decoded."""

import struct
import warnings
from contextlib import suppress
from pathlib import Path

from PIL import Image
from PIL.IptcImagePlugin import getiptcinfo
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngStream
from PIL.TiffImagePlugin import ImageFileDirectory_v1

from seewhy.media.images import opened
from seewhy.runtime.errors import BadFile, log
from seewhy.runtime.text import decode
from seewhy.runtime.threads import SharedContext
from seewhy.words.collection.dates import first_date
from seewhy.words.collection.formats.xmp import Annotations, parse_xmp
from seewhy.words.collection.tags import Keywords, split_tags

_XMP_TAG = 700
_IPTC_TAG = 33723
_WINDOWS_TAG = 40094
_PHOTOSHOP_IPTC = 0x0404
_IPTC_KEYWORDS = (2, 25)
_IPTC_DATE = (2, 55)
_IPTC_TIME = (2, 60)
_PNG_SIGNATURE_BYTES = 8
_PNG_CHECKSUM_BYTES = 4
_MAX_PACKET_BYTES = 16 << 20

_quiet = SharedContext(lambda: warnings.catch_warnings(action="ignore"))


def read_embedded(path: Path) -> Annotations:
    """A photo that cannot be opened has no keywords: whoever needs its pixels will name it."""
    try:
        with _quiet:
            xmp, iptc_block, windows = _blocks(path)
    except Exception:  # on damaged metadata, Pillow raises a dozen types
        return Annotations()
    try:
        keywords, taken = parse_xmp(decode(xmp.partition(b"<?xpacket end")[0]).strip("\0 \n\ufeff"), path)
    except BadFile as error:
        log.warning("%s: passed over its embedded XMP, which %s", path, error.cause)
        keywords, taken = Annotations()
    iptc = _iptc(iptc_block)
    keywords += Keywords(tuple(word for text in iptc[_IPTC_KEYWORDS] for word in text.split(";")))
    keywords += Keywords(tuple(split_tags(windows.decode("utf-16-le", "ignore").partition("\0")[0])))
    return Annotations(keywords, taken or first_date([" ".join(iptc[_IPTC_DATE] + iptc[_IPTC_TIME])]))


def _blocks(path: Path) -> tuple[bytes, bytes, bytes]:
    """The raw XMP, IPTC and Windows keywords."""
    with path.open("rb") as stream:
        if stream.peek(4)[:4] in (b"II*\0", b"MM\0*"):  # TIFF, and most RAW kinds
            tags = ImageFileDirectory_v1(stream.read(8))
            stream.seek(tags.next)
            tags.load(stream)
            raw = tags.tagdata  # writers disagree on these tags' types, so take the bytes
            return raw.get(_XMP_TAG, b""), raw.get(_IPTC_TAG, b""), raw.get(_WINDOWS_TAG, b"")
    with opened(path) as (image, _):
        xmp = image.info.get("xmp") or (_late_png_xmp(path) if image.format == "PNG" else b"")
        return xmp, image.info.get("photoshop", {}).get(_PHOTOSHOP_IPTC, b""), _windows_keywords(image)


def _windows_keywords(image: Image.Image) -> bytes:
    with suppress(Exception):  # damaged EXIF must not cost the other keywords
        value = Image.Image.getexif(image).get(_WINDOWS_TAG, b"")
        return bytes(value[:])  # the slice refuses a number, which would give that many zeros
    return b""


def _late_png_xmp(path: Path) -> bytes:
    """XMP behind the pixels, which `Image.text` would reach only by decoding them."""
    with path.open("rb") as stream, PngStream(stream) as chunks, suppress(struct.error):  # if cut short
        stream.seek(_PNG_SIGNATURE_BYTES)
        while "xmp" not in chunks.im_info and (chunk := chunks.read())[0] != b"IEND":
            kind, start, length = chunk
            if kind == b"iTXt" and length < _MAX_PACKET_BYTES:
                chunks.call(kind, start, length)
            stream.seek(start + length + _PNG_CHECKSUM_BYTES)
    return chunks.im_info.get("xmp", b"")


def _iptc(block: bytes) -> dict[tuple[int, int], list[str]]:
    """The texts of the fields that we read. Programs write UTF-8 into IPTC without declaring it."""
    texts: dict[tuple[int, int], list[str]] = {_IPTC_KEYWORDS: [], _IPTC_DATE: [], _IPTC_TIME: []}
    # Pillow takes the block only from a picture, and cannot open a RAW file.
    carrier = JpegImageFile.__new__(JpegImageFile)
    carrier.info = {"photoshop": {_PHOTOSHOP_IPTC: block}}
    with suppress(SyntaxError, OSError, TypeError, struct.error):  # damage must not cost the other keywords
        fields = getiptcinfo(carrier) or {}
        for field, found in texts.items():
            values = fields.get(field) or []
            values = [values] if isinstance(values, bytes) else values
            found += [decode(value.rstrip(b"\0")) for value in values if value]
    return texts
