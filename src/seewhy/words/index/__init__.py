"""The word index: items with their vectors and labels, searched by words and by example.

It knows no files. A photo library and a logbook each hold one in their own SQLite file.

An *item* is a photo, a video or a visit. It has one or more *moments*, each one picture with its vectors, and
scores as its best moment does. The first moment has the item's id. Arrays "by moment" are indexed by a
moment's id. An item's *labels* are the *tags* that came with it and the user's *verdicts*.

`word_index.py` is the front door. The SQL is in `items.py`, `models.py` and `blocks.py`. A search by a known
word starts cold through this package, so whatever needs a model is imported where it is used.
"""

from pathlib import Path

from seewhy.words.index.labels import Tag
from seewhy.words.index.snapshot import Facts, NoModelYet, NoSuchMoment
from seewhy.words.index.word_index import WordIndex

__all__ = ["SCHEMA", "Facts", "NoModelYet", "NoSuchMoment", "Tag", "WordIndex"]

#: The script that makes the index's tables, for the migrations of the files that hold one.
SCHEMA = Path(__file__).with_name("schema.sql")
