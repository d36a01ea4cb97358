"""JSON and XML documents, read within the limits on nesting and without expanding entities."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from lxml import etree

from seewhy.runtime.errors import BadFile
from seewhy.runtime.text import HEAD_BYTES, clean, fitting_in_memory, read_bytes, read_lines, read_text

#: How many levels deep a document may be nested.
MAX_NESTING = 100
_TOO_DEEP = f"is nested more than {MAX_NESTING} deep, which is the limit"
# Selects the elements that lie below that depth.
_elements_too_deep = etree.XPath("/*" * (MAX_NESTING + 1))
# The bytes at the start of a JSON file that are parsed first, to refuse endless nesting at once.
_JSON_PROBE_BYTES = 16 * HEAD_BYTES
# The characters of the XML parser's message that are shown at most.
_LONGEST_CAUSE = 200


def read_json(path: Path, object_hook: Callable[[dict[str, Any]], Any] | None = None) -> Any:
    """Return the value in a JSON file. `object_hook` may slim each object as it is parsed, to save memory."""
    try:
        with suppress(ValueError):  # the start of a document is not valid by itself
            json.loads(read_bytes(path, _JSON_PROBE_BYTES))
    except RecursionError:
        raise BadFile(path, _TOO_DEEP) from None
    with fitting_in_memory(path):
        return _parse_json(read_text(path), path, 1, object_hook)


def read_json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    """Yield the number, from 1, and the JSON value of each line that is not blank."""
    for number, line in read_lines(path):
        yield number, _parse_json(line, path, number)


def _parse_json(text: str, path: Path, line: int, hook: Callable[[dict[str, Any]], Any] | None = None) -> Any:
    """Parse JSON that begins on `line` of the file `path`, by which a fault is named."""
    try:
        return json.loads(text, object_hook=hook)
    except RecursionError:
        raise BadFile(path, _TOO_DEEP, line) from None
    except json.JSONDecodeError as error:
        cause = f"is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
        raise BadFile(path, cause, line + error.lineno - 1) from error
    except ValueError as error:
        raise BadFile(path, "holds a number of thousands of digits", line) from error


def read_xml(path: Path) -> etree._Element:
    """Return the root of an XML file, without its comments. One that declares entities is refused."""
    with fitting_in_memory(path):
        root = parse_xml(read_text(path), path)
    etree.strip_tags(root, etree.Comment, etree.ProcessingInstruction, etree.Entity)
    return root


def parse_xml(text: str, path: Path) -> etree._Element:
    """Return the root of an XML document, with its comments and CDATA kept. `path` is for errors."""
    if "<!ENTITY" in text:
        raise BadFile(path, "declares an XML entity, and entities are not expanded; write its text in place")
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, strip_cdata=False, huge_tree=True)
    try:
        root = etree.fromstring(text.lstrip().encode(errors="replace"), parser)
    except etree.XMLSyntaxError as error:
        cause = clean(error.msg.partition(", line")[0])[:_LONGEST_CAUSE]
        cause = _TOO_DEEP if "depth" in cause else f"is not valid XML ({cause})"
        raise BadFile(path, cause, error.lineno or None) from error
    too_deep = _elements_too_deep(root)
    if too_deep:
        raise BadFile(path, _TOO_DEEP, too_deep[0].sourceline)
    return root
