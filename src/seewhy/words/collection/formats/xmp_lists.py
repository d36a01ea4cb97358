"""Editing every list of keywords in an XMP packet, and keeping all else in it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lxml import etree

from seewhy.runtime.documents import parse_xml
from seewhy.runtime.errors import BadFile
from seewhy.runtime.text import clean
from seewhy.words.collection.formats.xmp import (
    CONFIRMED,
    DIGIKAM,
    LIGHTROOM,
    PDF,
    RDF,
    REJECTED,
    SUBJECT,
    WINDOWS,
)
from seewhy.words.collection.tags import (
    MACHINE,
    Keywords,
    TagPath,
    is_machine_made,
    nested_path,
    split_tags,
    tag_path,
)
from seewhy.words.text.vocabulary import fold

_FLAT = ""
#: Every list that a photo manager may keep a keyword in, with what separates its levels.
_SEPARATORS = {
    SUBJECT: _FLAT,
    LIGHTROOM: "|",
    DIGIKAM: "/",
    **dict.fromkeys(WINDOWS, "/"),
    **{name.replace("XMP", "IPTC"): "/" for name in WINDOWS},
    PDF: _FLAT,
    "{http://ns.adobe.com/xap/1.0/}Keywords": _FLAT,
    "{http://ns.adobe.com/lightroom/1.0/}weightedFlatSubject": _FLAT,
    "{http://ns.acdsee.com/iptc/1.0/}keywords": "|",
    "{http://ns.iview-multimedia.com/mediapro/1.0/}CatalogSets": "|",
    "{http://ns.microsoft.com/expressionmedia/1.0/}CatalogSets": "|",
}
_ACDSEE_TREE = "{http://ns.acdsee.com/iptc/1.0/}categories"  # XML of its own, inside a string
_PREFIXES = {SUBJECT: "dc", LIGHTROOM: "lr", DIGIKAM: "digiKam", CONFIRMED: "seewhy", REJECTED: "seewhy"}
_EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/">\n<rdf:RDF xmlns:rdf="{RDF[1:-1]}">\n</rdf:RDF>\n</x:xmpmeta>'


@dataclass(frozen=True)
class Wanted:
    """The keywords that a packet is to hold. The words are keyed by their folded forms."""

    own: list[TagPath]
    machine: dict[str, str]
    confirmed: dict[str, str]  # those of `own` that an export added
    rejected: dict[str, str]
    unwanted: set[str]  # to take out of every list


def edited(packet: str, held: Keywords, wanted: Wanted, path: Path) -> bytes | None:
    """The packet, which holds `held`, with the `wanted` keywords instead. None if that changes nothing."""
    document = parse_xml(packet.strip() or _EMPTY, path).getroottree()
    before = etree.tostring(document, encoding="utf-8")
    rdf = next(document.iter(f"{RDF}RDF"))
    _take_out(rdf, held, wanted, path)
    _put_in(rdf, [*wanted.own, *((MACHINE, word) for word in wanted.machine.values())])
    for name, words in ((CONFIRMED, wanted.confirmed), (REJECTED, wanted.rejected)):
        _rewrite_items(rdf, name, partial(_if_among, words))
        _append(rdf, name, words.values())
    after = etree.tostring(document, encoding="utf-8")
    return None if after == before else after + b"\n"


def _if_among(words: dict[str, str], item: str) -> str:
    return item if fold(item) in words else ""


def _take_out(rdf: etree._Element, held: Keywords, wanted: Wanted, path: Path) -> None:
    """An unwanted level leaves its path, and the other levels stay."""
    own = {fold(level) for tag in wanted.own for level in tag}
    stale = {MACHINE, *map(fold, held.machine_made())} - own - wanted.machine.keys()
    known = [*held.nested, *((level,) for tag in held.nested for level in tag)]

    def remainder(separator: str, item: str) -> str:
        tag = next((tag for tag in known if (separator or "|").join(tag) == clean(item)), None)
        tag = tag or (nested_path(item, separator) if separator else tag_path(item))
        if is_machine_made(tag):
            return item if fold(tag[-1]) in wanted.machine else ""
        if fold(item) in wanted.unwanted or fold(item) in stale:
            return ""
        rest = tuple(level for level in tag if fold(level) not in wanted.unwanted)
        return item if rest == tag else (separator or "|").join(rest)

    for name, separator in _SEPARATORS.items():
        _rewrite_items(rdf, name, partial(remainder, separator))
    _rewrite_strings(rdf, _ACDSEE_TREE, partial(_pruned_tree, wanted.unwanted, path))


def _pruned_tree(unwanted: set[str], path: Path, text: str) -> str:
    with suppress(BadFile):  # what cannot be parsed is kept as it is
        tree = parse_xml(text, path)
        gone = [node for node in tree.iterdescendants() if fold(node.text or "") in {MACHINE, *unwanted}]
        for node in reversed(gone):
            parent = node.getparent()
            place = parent.index(node)
            parent[place : place + 1] = [] if fold(node.text) == MACHINE else list(node)
        return etree.tostring(tree, encoding="unicode") if gone else text
    return text


def _put_in(rdf: etree._Element, tags: list[TagPath]) -> None:
    """A list has no way to escape its separator, so an owner's word that holds it stays out of that list."""
    flat = {fold(level) for item in _items(rdf, SUBJECT) for level in tag_path(item.text or "")}
    _append(rdf, SUBJECT, [tag[-1] for tag in tags if fold(tag[-1]) not in flat])
    for name in (LIGHTROOM, DIGIKAM):
        join = _SEPARATORS[name].join
        _append(rdf, name, [join(tag) for tag in tags if nested_path(join(tag), _SEPARATORS[name]) == tag])


def _items(rdf: etree._Element, name: str) -> Iterator[etree._Element]:
    return rdf.iterfind(f"*/{name}/{RDF}*/{RDF}li")


def _rewrite_items(rdf: etree._Element, name: str, rewrite: Callable[[str], str]) -> None:
    """An item that is rewritten to nothing, or to another of its list, is removed."""
    for item in list(_items(rdf, name)):
        if (text := rewrite(item.text or "")) != (item.text or ""):
            if text and all(other.text != text for other in item.getparent()):
                item.text = text
            else:
                item.getparent().remove(item)

    def rewrite_list(text: str) -> str:
        rewritten = list(map(rewrite, items := split_tags(text)))
        return text if rewritten == items else "; ".join(filter(None, rewritten))

    _rewrite_strings(rdf, name, rewrite_list)


def _rewrite_strings(rdf: etree._Element, name: str, rewrite: Callable[[str], str]) -> None:
    for description in rdf.iterfind(f"*[@{name}]"):
        description.set(name, rewrite(description.get(name)))
    for element in rdf.iterfind(f"*/{name}"):
        if element.text and element.find("*") is None:
            element.text = rewrite(element.text)


def _append(rdf: etree._Element, name: str, texts: Iterable[str]) -> None:
    """Add those of `texts` that the list lacks."""
    if not (missing := {fold(text): text for text in texts}):
        return
    if (bag := rdf.find(f"*/{name}/{RDF}*")) is None:
        bag, earlier = _new_bag(rdf, name)
        missing = {fold(text): text for text in earlier} | missing
    for item in bag.iterfind(f"{RDF}li"):
        missing.pop(fold(item.text or ""), None)
    for text in missing.values():
        item = etree.SubElement(bag, f"{RDF}li")
        item.text = text
        item.tail = "\n"


def _new_bag(rdf: etree._Element, name: str) -> tuple[etree._Element, list[str]]:
    """An empty list in place of a property that is missing or is one string, and the items of that string."""
    descriptions = rdf.findall(f"{RDF}Description")
    items = [item for description in descriptions for item in split_tags(description.attrib.pop(name, ""))]
    for element in rdf.findall(f"*/{name}"):
        items += split_tags(element.text or "")
        element.getparent().remove(element)
    about = {f"{RDF}about": descriptions[0].get(f"{RDF}about", "") if descriptions else ""}
    namespaces = {_PREFIXES[name]: etree.QName(name).namespace}
    description = etree.SubElement(rdf, f"{RDF}Description", about, namespaces)
    bag = etree.SubElement(etree.SubElement(description, name), RDF + ("Seq" if name == DIGIKAM else "Bag"))
    description.tail = bag.text = "\n"
    return bag, items
