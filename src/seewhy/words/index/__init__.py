"""The word index: items with their vectors and labels, searched by words and by example.

It knows no files. Its tables lie in the SQLite file of its *holder*, which is a photo library or a logbook.

An *item* is a photo, a video or a visit. It has one or more *moments*, each one picture with its vectors, and
scores as its best moment does. The first moment has the item's id, and any *further* ones have ids of their
own. Arrays "by moment" are indexed by a moment's id. A moment is *present* once the model that answers
searches has encoded it.

An item's *labels* are the *tags* that came with it, and the user's *verdicts* that a word fits it or does
not. *Teaching* fits a classifier for each word that has verdicts. A query may also name the holder's
*facts*, such as dates.

Start at `word_index.py`. The SQL is in `items.py`, `models.py` and `blocks.py`. A search for a word that the
model has learned loads no model, and starts quickly because the code for one is imported where it is used.
"""

from pathlib import Path

from seewhy.words.index.labels import Tag
from seewhy.words.index.snapshot import NoModelYet, NoSuchMoment
from seewhy.words.index.word_index import WordIndex

__all__ = ["SCHEMA", "NoModelYet", "NoSuchMoment", "Tag", "WordIndex"]

#: The script that makes the index's tables, for the migrations of the files that hold one.
SCHEMA = Path(__file__).with_name("schema.sql")
