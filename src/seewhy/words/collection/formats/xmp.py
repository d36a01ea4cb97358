"""The keywords and the date in an XMP packet, from a sidecar or from inside a photo."""

from pathlib import Path
from typing import NamedTuple

from lxml.etree import _Element as Element

from seewhy.runtime.documents import parse_xml
from seewhy.runtime.errors import BadFile
from seewhy.runtime.text import clean
from seewhy.words.collection.dates import first_date
from seewhy.words.collection.tags import Keywords, nested_path, split_tags

RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
SUBJECT = "{http://purl.org/dc/elements/1.1/}subject"
LIGHTROOM = "{http://ns.adobe.com/lightroom/1.0/}hierarchicalSubject"
DIGIKAM = "{http://www.digikam.org/ns/1.0/}TagsList"
WINDOWS = tuple(f"{{http://ns.microsoft.com/photo/1.0{end}}}LastKeywordXMP" for end in ("", "/"))
PDF = "{http://ns.adobe.com/pdf/1.3/}Keywords"  # where `exiftool -Keywords=` puts them in a sidecar
#: The verdicts that `words export` wrote: a rejected keyword may still lie inside the photo.
CONFIRMED, REJECTED = "{urn:seewhy:xmp:1/}Confirmed", "{urn:seewhy:xmp:1/}Rejected"

_DATES = (
    "{http://ns.adobe.com/exif/1.0/}DateTimeOriginal",
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated",
    "{http://ns.adobe.com/xap/1.0/}CreateDate",
)


class Annotations(NamedTuple):
    """What a photo's metadata says of it."""

    keywords: Keywords = Keywords()
    taken: str | None = None


def parse_xmp(packet: str, path: Path) -> Annotations:
    """`path` names the packet in errors. An empty one says nothing."""
    if not packet.strip():
        return Annotations()
    rdf = next(parse_xml(packet, path).iter(f"{RDF}RDF"), None)
    if rdf is None:
        raise BadFile(path, "is XML, but not XMP")
    return Annotations(_keywords(rdf), first_date(text for name in _DATES for text in _values(rdf, name)))


def _keywords(rdf: Element) -> Keywords:
    confirmed, rejected = (tuple(map(clean, _values(rdf, name))) for name in (CONFIRMED, REJECTED))
    # A confirmed word is one word, whatever separators it holds.
    nested = [
        (clean(item),) if clean(item) in confirmed else nested_path(item, "|")
        for item in _values(rdf, LIGHTROOM)
    ]
    flat = _values(rdf, SUBJECT)
    nested += [(word,) for word in confirmed if "|" in word and word in map(clean, flat)]
    known = {"/".join(path) for path in nested}  # only Lightroom's list can hold a tag's own slash
    slashed = [item for name in (DIGIKAM, *WINDOWS) for item in _values(rdf, name)]
    nested += [nested_path(item, "/") for item in slashed if clean(item) not in known]
    if not flat and not nested and not rejected:
        flat = _values(rdf, PDF)
    return Keywords(tuple(flat), tuple(filter(None, nested)), confirmed, rejected)


def _values(rdf: Element, name: str) -> list[str]:
    """The items of a top-level property, which some programs write as one string."""
    values = []
    for description in rdf.iterfind("*"):
        if name in description.attrib:
            values += split_tags(description.attrib[name])
        for element in description.iterfind(name):
            values += [item.text or "" for item in element.iter(f"{RDF}li")] or split_tags(element.text or "")
    return values
