"""Editing every list of keywords in an XMP packet, and keeping all else in it."""

from collections.abc import Callable, Collection, Iterable, Iterator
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
    ORIGINAL,
    PDF,
    RDF,
    REJECTED,
    SUBJECT,
    WINDOWS,
)
from seewhy.words.collection.tags import (
    MACHINE_PARENT,
    Keywords,
    TagPath,
    is_machine_made,
    nested_path,
    split_tags,
    tag_path,
)
from seewhy.words.text.vocabulary import fold

# The separator of a list that has no hierarchy.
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
# ACDSee's tree of categories, which is XML of its own inside a string.
_ACDSEE_TREE = "{http://ns.acdsee.com/iptc/1.0/}categories"
# The namespace prefix of each list that may have to be created.
_PREFIXES = {
    SUBJECT: "dc",
    LIGHTROOM: "lr",
    DIGIKAM: "digiKam",
    **dict.fromkeys((CONFIRMED, REJECTED, ORIGINAL), "seewhy"),
}
_EMPTY_PACKET = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="{RDF.strip("{}")}">
</rdf:RDF>
</x:xmpmeta>"""


@dataclass(frozen=True)
class TargetKeywords:
    """The keywords that a packet is to hold. The dictionaries map each word's folded form to its spelling."""

    own: list[TagPath]  #: the owner's keywords
    machine: dict[str, str]  #: the machine-made tags
    confirmed: dict[str, str]  #: those of `own` that an export added
    rejected: dict[str, str]
    unwanted: set[str]  #: folded words to take out of every list
    #: The owner's paths that the rejections shorten, whole, and any other that one of them then equals.
    original: list[TagPath]
    #: What each shortened path becomes, now that a rejection is taken back.
    restored: dict[TagPath, TagPath]


def edit_packet(packet: str, current: Keywords, target: TargetKeywords, path: Path) -> bytes | None:
    """Return a packet, which holds the keywords `current`, in UTF-8 with the `target` ones instead.

    Return None if that changes nothing. `path` names the packet in errors.
    """
    document = parse_xml(packet.strip() or _EMPTY_PACKET, path).getroottree()
    before = etree.tostring(document, encoding="utf-8")
    rdf = next(document.iter(f"{RDF}RDF"))
    _remove_keywords(rdf, current, target, path)
    machine_paths = [(MACHINE_PARENT, word) for word in target.machine.values()]
    _add_keywords(rdf, [*target.own, *machine_paths])
    original = {fold("|".join(tag)): "|".join(tag) for tag in target.original}
    for name, words in ((CONFIRMED, target.confirmed), (REJECTED, target.rejected), (ORIGINAL, original)):
        _rewrite_items(rdf, name, partial(_keep_if_among, words))
        _append(rdf, name, words.values())
    if etree.tostring(document, encoding="utf-8") == before:
        return None
    _remove_empty_lists(rdf)
    return etree.tostring(document, encoding="utf-8") + b"\n"


def _remove_empty_lists(rdf: etree._Element) -> None:
    """Remove each list of keywords that has none, since other programs read it as one blank keyword."""
    for description in rdf.findall("*"):
        for name in {*_SEPARATORS, *_PREFIXES}:
            if description.get(name) == "":
                del description.attrib[name]
            for element in description.findall(name):
                if not "".join(element.itertext()).strip():
                    description.remove(element)
        if not len(description) and set(description.attrib) <= {f"{RDF}about"}:
            rdf.remove(description)


def _keep_if_among(words: dict[str, str], item: str) -> str:
    return item if fold(item) in words else ""


def _remove_keywords(rdf: etree._Element, current: Keywords, target: TargetKeywords, path: Path) -> None:
    """Remove unwanted words and stale machine-made tags from every list. A path keeps its other levels."""
    own = {fold(level) for tag in target.own for level in tag}
    stale = {MACHINE_PARENT, *map(fold, current.machine_made())} - own - target.machine.keys()
    # An item that spells a known path or level is read as that, since a word may hold a separator.
    known = [*current.nested, *((level,) for tag in current.nested for level in tag)]

    def what_remains(separator: str, item: str) -> str:
        """Return an item of a list without its unwanted levels, or "" if it is to be removed."""
        join = (separator or "|").join
        tag = next((tag for tag in known if join(tag) == clean(item)), None)
        if not tag:
            tag = tag_path(item) if separator == _FLAT else nested_path(item, separator)
        if is_machine_made(tag):
            return item if fold(tag[-1]) in target.machine else ""
        if fold(item) in target.unwanted or fold(item) in stale:
            return ""
        whole = tag if separator == _FLAT else target.restored.get(tag, tag)
        kept = without_levels(whole, target.unwanted)
        return item if kept == tag else join(kept)

    for name, separator in _SEPARATORS.items():
        _rewrite_items(rdf, name, partial(what_remains, separator))
    _rewrite_strings(rdf, _ACDSEE_TREE, partial(_pruned_tree, target.unwanted, path))


def without_levels(tag: TagPath, unwanted: Collection[str]) -> TagPath:
    """Return a path without the levels whose folded forms are `unwanted`."""
    return tuple(level for level in tag if fold(level) not in unwanted)


def _pruned_tree(unwanted: set[str], path: Path, text: str) -> str:
    """Remove from ACDSee's tree the machine-made branch, and unwanted nodes, whose children move up."""
    try:
        tree = parse_xml(text, path)
    except BadFile:  # what cannot be parsed is kept as it is
        return text
    removed = [
        node for node in tree.iterdescendants() if fold(node.text or "") in {MACHINE_PARENT, *unwanted}
    ]
    for node in reversed(removed):
        parent = node.getparent()
        index = parent.index(node)
        parent[index : index + 1] = [] if fold(node.text) == MACHINE_PARENT else list(node)
    return etree.tostring(tree, encoding="unicode") if removed else text


def _add_keywords(rdf: etree._Element, tags: list[TagPath]) -> None:
    """Add each tag to the flat list by its last level, and to Lightroom's and digiKam's by its path.

    A list has no way to escape its separator, so an owner's word that holds it stays out of that list.
    """
    flat = {fold(level) for item in _items(rdf, SUBJECT) for level in tag_path(item.text or "")}
    _append(rdf, SUBJECT, [tag[-1] for tag in tags if fold(tag[-1]) not in flat])
    for name in (LIGHTROOM, DIGIKAM):
        separator = _SEPARATORS[name]
        writable = [tag for tag in tags if nested_path(separator.join(tag), separator) == tag]
        _append(rdf, name, [separator.join(tag) for tag in writable])


def _items(rdf: etree._Element, name: str) -> Iterator[etree._Element]:
    return rdf.iterfind(f"*/{name}/{RDF}*/{RDF}li")


def _rewrite_items(rdf: etree._Element, name: str, rewrite: Callable[[str], str]) -> None:
    """Rewrite each item of a list. One that becomes empty, or equal to another, is removed."""
    for item in list(_items(rdf, name)):
        old = item.text or ""
        new = rewrite(old)
        if new == old:
            continue
        if new and all(other.text != new for other in item.getparent()):
            item.text = new
        else:
            item.getparent().remove(item)

    def rewrite_joined(text: str) -> str:
        items = split_tags(text)
        rewritten = [rewrite(item) for item in items]
        return text if rewritten == items else "; ".join(item for item in rewritten if item)

    _rewrite_strings(rdf, name, rewrite_joined)


def _rewrite_strings(rdf: etree._Element, name: str, rewrite: Callable[[str], str]) -> None:
    """Rewrite a property wherever it is one string: as an attribute, or as an element without children."""
    for description in rdf.iterfind(f"*[@{name}]"):
        description.set(name, rewrite(description.get(name)))
    for element in rdf.iterfind(f"*/{name}"):
        if element.text and element.find("*") is None:
            element.text = rewrite(element.text)


def _append(rdf: etree._Element, name: str, texts: Iterable[str]) -> None:
    """Add to a list those of `texts` that it lacks, creating the list if need be."""
    missing = {fold(text): text for text in texts}
    if not missing:
        return
    bag = rdf.find(f"*/{name}/{RDF}*")
    if bag is None:
        earlier = _pop_string_items(rdf, name)
        missing = {fold(text): text for text in earlier} | missing
        bag = _new_bag(rdf, name)
    for item in bag.iterfind(f"{RDF}li"):
        missing.pop(fold(item.text or ""), None)
    for text in missing.values():
        item = etree.SubElement(bag, f"{RDF}li")
        item.text = text
        item.tail = "\n"


def _pop_string_items(rdf: etree._Element, name: str) -> list[str]:
    """Remove a property that is written as one string, and return the items in it."""
    items = []
    for description in rdf.findall(f"{RDF}Description"):
        items += split_tags(description.attrib.pop(name, ""))
    for element in rdf.findall(f"*/{name}"):
        items += split_tags(element.text or "")
        element.getparent().remove(element)
    return items


def _new_bag(rdf: etree._Element, name: str) -> etree._Element:
    """Add a property with an empty list, in a description of its own, and return the list."""
    first = rdf.find(f"{RDF}Description")
    about = "" if first is None else first.get(f"{RDF}about", "")
    namespaces = {_PREFIXES[name]: etree.QName(name).namespace}
    description = etree.SubElement(rdf, f"{RDF}Description", {f"{RDF}about": about}, namespaces)
    description.tail = "\n"
    container = "Seq" if name == DIGIKAM else "Bag"
    bag = etree.SubElement(etree.SubElement(description, name), RDF + container)
    bag.text = "\n"
    return bag
