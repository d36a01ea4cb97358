"""A `.txt` beside a photo, with its tags or its captions."""

import re
from pathlib import Path

from seewhy.runtime.text import read_text
from seewhy.words.collection.tags import PhotoRecord, split_tags, with_parents

# Signs of a sentence: an article first, a full stop last, or a long run of Chinese or Japanese.
_SENTENCE = re.compile(r"^(a|an|the) |(\w\w| )[.!?]$|[。！？]|[\u3040-\u309f\u4e00-\u9fff]{8}", re.IGNORECASE)
# Items of more words than this, on average, are captions.
_MAX_WORDS_IN_A_TAG = 3


def read(path: Path) -> PhotoRecord:
    """Read a file's items as tags or, if any reads like a sentence, its lines as captions."""
    text = read_text(path)
    items = split_tags(text)
    is_long = len(text.split()) > _MAX_WORDS_IN_A_TAG * len(items)
    if is_long or any(_SENTENCE.search(item) for item in items):
        return PhotoRecord(path, captions=tuple(line for line in text.splitlines() if line.strip()))
    return PhotoRecord(path, tags=with_parents(items))
