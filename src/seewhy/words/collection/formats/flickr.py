"""Flickr8k's and Flickr30k's token files: `photo.jpg#0`, a tab, a caption."""

import re
from collections.abc import Iterator
from pathlib import Path

from seewhy.runtime.errors import BadFile
from seewhy.runtime.text import read_lines
from seewhy.words.collection.tags import PhotoRecord

_LINE = re.compile(r'"?([^\t"]{1,1000}?\.\w{1,5})#\d+"?(?:[\s,;]+(.*))?')


def recognises(head: str) -> bool:
    return any(_LINE.fullmatch(line.strip()) for line in head.splitlines()[:10])


def read(path: Path) -> Iterator[PhotoRecord]:
    started = False
    for number, line in read_lines(path):
        if found := _LINE.fullmatch(line):
            started = True
            yield PhotoRecord(path, found[1], captions=(found[2],) if found[2] else (), line=number)
        elif started and line.strip(",;\t ") and not line.startswith("#"):  # before that, it is a title
            raise BadFile(path, "is not of the form `photo.jpg#0 a caption`", number)
