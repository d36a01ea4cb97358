"""Keywords and dates inside a photo or a video: XMP, IPTC, Windows' tags and QuickTime's."""

import struct
import warnings
from contextlib import suppress
from pathlib import Path

from PIL import Image, TiffTags
from PIL.IptcImagePlugin import getiptcinfo
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngStream
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from seewhy.media.finding import is_video
from seewhy.media.images import opened
from seewhy.runtime.errors import BadFile, log
from seewhy.runtime.text import decode
from seewhy.runtime.threads import SharedContext
from seewhy.words.collection.annotations import Annotations, first_annotations, parse_iso_6709
from seewhy.words.collection.dates import first_date
from seewhy.words.collection.formats.xmp import PhotoMetadata, parse_xmp
from seewhy.words.collection.tags import Keywords, split_tags

# TIFF and EXIF tags.
_XMP_TAG = 700
_IPTC_TAG = 33723
_WINDOWS_TAG = 40094
# The id of the Photoshop resource that holds a JPEG's IPTC block.
_PHOTOSHOP_IPTC = 0x0404
# IPTC fields, each by its record and its data set.
_IPTC_KEYWORDS = (2, 25)
_IPTC_DATE = (2, 55)
_IPTC_TIME = (2, 60)

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*")
_TIFF_HEADER_BYTES = 8
_PNG_SIGNATURE_BYTES = 8
_PNG_CHECKSUM_BYTES = 4
# The longest PNG chunk that is searched for XMP.
_MAX_PACKET_BYTES = 16 << 20

# Silences Pillow's warnings about damaged metadata while any thread is reading.
_quiet = SharedContext(lambda: warnings.catch_warnings(action="ignore"))


def read_embedded(path: Path) -> PhotoMetadata:
    """Read the keywords and the date inside a photo or a video.

    A file that cannot be opened has none. It is not reported here, but by whatever needs its pixels.
    """
    if is_video(path):
        return _read_video(path)
    try:
        with _quiet:
            xmp_block, iptc_block, windows_block = _raw_blocks(path)
    except Exception:  # on damaged metadata, Pillow raises a dozen types
        return PhotoMetadata()
    xmp = _parse_xmp_block(xmp_block, path)
    iptc = _parse_iptc_block(iptc_block)
    iptc_tags = [tag for text in iptc[_IPTC_KEYWORDS] for tag in text.split(";")]
    windows_tags = split_tags(windows_block.decode("utf-16-le", "ignore").partition("\0")[0])
    keywords = xmp.keywords + Keywords(flat=(*iptc_tags, *windows_tags))
    iptc_date = " ".join(iptc[_IPTC_DATE] + iptc[_IPTC_TIME])
    return PhotoMetadata(keywords, xmp.taken or first_date([iptc_date]), xmp.annotations)


def _read_video(path: Path) -> PhotoMetadata:
    """Join a video's XMP and its container's fields. XMP counts first, since photo managers write there."""
    from seewhy.media.video_metadata import read_video_metadata  # saves 0.09 s of loading FFmpeg, for photos

    video = read_video_metadata(path)
    xmp = _parse_xmp_block(video.xmp.encode(errors="replace"), path)
    tags = tuple(tag for text in video.keywords for tag in split_tags(text))
    annotations = first_annotations([xmp.annotations, Annotations(position=parse_iso_6709(video.location))])
    return PhotoMetadata(xmp.keywords + Keywords(flat=tags), xmp.taken or video.taken, annotations)


def _parse_xmp_block(block: bytes, path: Path) -> PhotoMetadata:
    try:
        packet = decode(block.partition(b"<?xpacket end")[0])
        return parse_xmp(packet.strip("\0 \n\ufeff"), path)
    except BadFile as error:
        log.warning("%s: passed over its embedded XMP, which %s", path, error.cause)
        return PhotoMetadata()


def _raw_blocks(path: Path) -> tuple[bytes, bytes, bytes]:
    """Return the bytes of a photo's XMP, IPTC and Windows keywords, each empty if it has none."""
    with path.open("rb") as stream:
        if stream.peek(4).startswith(_TIFF_SIGNATURES):  # as most RAW files do, too
            tags = ImageFileDirectory_v2(stream.read(_TIFF_HEADER_BYTES))
            stream.seek(tags.next)
            tags.load(stream)
            # Writers disagree on these tags' types, so take the bytes.
            tags.tagtype.update(dict.fromkeys((_XMP_TAG, _IPTC_TAG, _WINDOWS_TAG), TiffTags.BYTE))
            return tags.get(_XMP_TAG, b""), tags.get(_IPTC_TAG, b""), tags.get(_WINDOWS_TAG, b"")
    with opened(path) as (image, _):
        xmp = image.info.get("xmp") or b""
        if not xmp and image.format == "PNG":
            xmp = _late_png_xmp(path)
        iptc = image.info.get("photoshop", {}).get(_PHOTOSHOP_IPTC, b"")
        return xmp, iptc, _windows_keywords(image)


def _windows_keywords(image: Image.Image) -> bytes:
    with suppress(Exception):  # damaged EXIF must not cost the other keywords
        value = Image.Image.getexif(image).get(_WINDOWS_TAG, b"")
        return bytes(value[:])  # the slice raises on an int, of which `bytes` would make that many zeros
    return b""


def _late_png_xmp(path: Path) -> bytes:
    """Find XMP that follows a PNG's pixels, which `Image.text` would reach only by decoding them."""
    with path.open("rb") as stream, PngStream(stream) as chunks, suppress(struct.error):  # if cut short
        stream.seek(_PNG_SIGNATURE_BYTES)
        while "xmp" not in chunks.im_info:
            kind, start, length = chunks.read()
            if kind == b"IEND":
                break
            if kind == b"iTXt" and length < _MAX_PACKET_BYTES:
                chunks.call(kind, start, length)
            stream.seek(start + length + _PNG_CHECKSUM_BYTES)
    return chunks.im_info.get("xmp", b"")


def _parse_iptc_block(block: bytes) -> dict[tuple[int, int], list[str]]:
    """Return the texts of the keywords, the date and the time. Programs write UTF-8 without declaring it."""
    texts: dict[tuple[int, int], list[str]] = {_IPTC_KEYWORDS: [], _IPTC_DATE: [], _IPTC_TIME: []}
    # Pillow parses the block only from a picture, and cannot open a RAW file; so it gets an empty stand-in.
    stand_in = JpegImageFile.__new__(JpegImageFile)
    stand_in.info = {"photoshop": {_PHOTOSHOP_IPTC: block}}
    with suppress(SyntaxError, OSError, TypeError, struct.error):  # damage must not cost the other keywords
        fields = getiptcinfo(stand_in) or {}
        for field in texts:
            values = fields.get(field) or []
            if isinstance(values, bytes):
                values = [values]
            texts[field] = [decode(value.rstrip(b"\0")) for value in values if value]
    return texts
