"""Flickr8k's and Flickr30k's token files: `photo.jpg#0`, a tab, a caption."""

import re
from collections.abc import Iterator
from pathlib import Path

from seewhy.runtime.errors import BadFile
from seewhy.runtime.text import read_lines
from seewhy.words.collection.tags import PhotoRecord

_LINE = re.compile(r'"?(?P<photo>[^\t"]{1,1000}?\.\w{1,5})#\d+"?(?:[\s,;]+(?P<caption>.*))?')


def recognises(head: str) -> bool:
    """Tell whether one of a file's first ten lines has this form."""
    return any(_LINE.fullmatch(line.strip()) for line in head.splitlines()[:10])


def read(path: Path) -> Iterator[PhotoRecord]:
    """Yield a record for each line. Lines before the first such one are titles, and are passed over."""
    has_started = False
    for number, line in read_lines(path):
        match = _LINE.fullmatch(line)
        if match:
            has_started = True
            captions = (match["caption"],) if match["caption"] else ()
            yield PhotoRecord(path, match["photo"], captions=captions, line=number)
        elif has_started and line.strip(",;\t ") and not line.startswith("#"):
            raise BadFile(path, "is not of the form `photo.jpg#0 a caption`", number)
