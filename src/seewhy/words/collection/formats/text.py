"""A `.txt` beside a photo, with its tags or its captions."""

import re
from pathlib import Path

from seewhy.runtime.text import read_text
from seewhy.words.collection.tags import PhotoRecord, split_tags, with_parents

_SENTENCE = re.compile(r"^(a|an|the) |(\w\w| )[.!?]$|[。！？]|[\u3040-\u309f\u4e00-\u9fff]{8}", re.IGNORECASE)
_MOST_WORDS_IN_A_TAG = 3  # on average


def read(path: Path) -> PhotoRecord:
    """Short items are tags, and stay whole. Anything that reads like a sentence makes the file captions."""
    text = read_text(path)
    items = split_tags(text)
    is_long = len(text.split()) > _MOST_WORDS_IN_A_TAG * len(items)
    if is_long or any(_SENTENCE.search(item) for item in items):
        return PhotoRecord(path, captions=tuple(filter(str.strip, text.splitlines())))
    return PhotoRecord(path, tags=with_parents(items))
