"""The keywords and the date in an XMP packet, from a sidecar or from inside a photo."""

from pathlib import Path
from typing import NamedTuple

from lxml.etree import _Element as Element

from seewhy.runtime.documents import parse_xml
from seewhy.runtime.errors import BadFile
from seewhy.runtime.text import clean
from seewhy.words.collection.annotations import Annotations, parse_position, parse_rating
from seewhy.words.collection.dates import first_date
from seewhy.words.collection.tags import Keywords, TagPath, nested_path, split_tags

# Names are in lxml's form, {namespace}name.
RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
#: The standard, flat list of keywords.
SUBJECT = "{http://purl.org/dc/elements/1.1/}subject"
#: Hierarchical keywords, with "|" between their levels.
LIGHTROOM = "{http://ns.adobe.com/lightroom/1.0/}hierarchicalSubject"
#: Hierarchical keywords, with "/" between their levels.
DIGIKAM = "{http://www.digikam.org/ns/1.0/}TagsList"
#: Windows' list, like digiKam's, under both spellings of its namespace.
WINDOWS = tuple(f"{{http://ns.microsoft.com/photo/1.0{end}}}LastKeywordXMP" for end in ("", "/"))
#: Where `exiftool -Keywords=` puts keywords in a sidecar.
PDF = "{http://ns.adobe.com/pdf/1.3/}Keywords"
#: The keywords that `words export` added because the owner confirmed them.
CONFIRMED = "{urn:seewhy:xmp:1/}Confirmed"
#: The keywords that the owner rejected. They are noted because they may still lie inside the photo.
REJECTED = "{urn:seewhy:xmp:1/}Rejected"
#: The hierarchical keywords that rejections have shortened, as they were before. Levels are joined by "|".
ORIGINAL = "{urn:seewhy:xmp:1/}BeforeRejection"

# In order of preference.
_DATES = (
    "{http://ns.adobe.com/exif/1.0/}DateTimeOriginal",
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated",
    "{http://ns.adobe.com/xap/1.0/}CreateDate",
)
_RATING = "{http://ns.adobe.com/xap/1.0/}Rating"
_LATITUDE = "{http://ns.adobe.com/exif/1.0/}GPSLatitude"
_LONGITUDE = "{http://ns.adobe.com/exif/1.0/}GPSLongitude"


class PhotoMetadata(NamedTuple):
    """A photo's keywords, when it was taken, and its rating and position."""

    keywords: Keywords = Keywords()
    taken: str | None = None
    annotations: Annotations = Annotations()


def parse_xmp(packet: str, path: Path) -> PhotoMetadata:
    """Parse an XMP packet, which may be empty. Raises `BadFile`, naming `path`, if it is not valid XMP."""
    if not packet.strip():
        return PhotoMetadata()
    rdf = next(parse_xml(packet, path).iter(f"{RDF}RDF"), None)
    if rdf is None:
        raise BadFile(path, "is XML, but not XMP")
    taken = first_date(text for name in _DATES for text in _values(rdf, name))
    position = parse_position(_value(rdf, _LATITUDE), _value(rdf, _LONGITUDE))
    return PhotoMetadata(_keywords(rdf), taken, Annotations(parse_rating(_value(rdf, _RATING)), position))


def original_paths(packet: str, path: Path) -> list[TagPath]:
    """Return the hierarchical keywords that a valid packet had before rejections shortened them."""
    if not packet.strip():
        return []
    rdf = next(parse_xml(packet, path).iter(f"{RDF}RDF"))
    return [nested_path(item, "|") for item in _values(rdf, ORIGINAL)]


def _keywords(rdf: Element) -> Keywords:
    """Gather the keywords from the lists of all photo managers."""
    confirmed = tuple(map(clean, _values(rdf, CONFIRMED)))
    rejected = tuple(map(clean, _values(rdf, REJECTED)))
    flat = _values(rdf, SUBJECT)

    # A confirmed word is one word, whatever separators it holds.
    nested = [
        (clean(item),) if clean(item) in confirmed else nested_path(item, "|")
        for item in _values(rdf, LIGHTROOM)
    ]
    nested += [(word,) for word in confirmed if "|" in word and word in map(clean, flat)]

    # Only Lightroom's list can hold a tag's own slash, so its reading of a keyword wins.
    known = {"/".join(path) for path in nested}
    for name in (DIGIKAM, *WINDOWS):
        nested += [nested_path(item, "/") for item in _values(rdf, name) if clean(item) not in known]

    if not flat and not nested and not rejected:
        flat = _values(rdf, PDF)
    return Keywords(tuple(flat), tuple(path for path in nested if path), confirmed, rejected)


def _value(rdf: Element, name: str) -> str:
    """Return the text of a top-level property that is no list, or "" if there is none."""
    texts = (description.get(name) or description.findtext(name) for description in rdf.iterfind("*"))
    return next(filter(None, texts), "")


def _values(rdf: Element, name: str) -> list[str]:
    """Return the items of a top-level property, which some programs write as one string."""
    values = []
    for description in rdf.iterfind("*"):
        if name in description.attrib:
            values += split_tags(description.attrib[name])
        for element in description.iterfind(name):
            items = [item.text or "" for item in element.iter(f"{RDF}li")]
            values += items or split_tags(element.text or "")
    return values
