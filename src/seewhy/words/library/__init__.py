"""A searchable library of photos and videos in one SQLite file. Internal but for `PhotoLibrary`.

It is a word index (`words/index/`) whose items are files. This package has all that knows of files: finding
what has changed in a folder, dates and folder names, pictures, duplicates and export. Its SQL is in
`database.py` and `files.py`. Wherever a photo is named by an id, that is a moment's id in the index.
"""

from seewhy.words.index import NoModelYet as NoPhotosYet
from seewhy.words.index import NoSuchMoment as NoSuchPhoto
from seewhy.words.library.files import Entry, Scope
from seewhy.words.library.photo_library import PhotoLibrary, Verdict
from seewhy.words.text.lexicon import UnknownWord

__all__ = ["Entry", "NoPhotosYet", "NoSuchPhoto", "PhotoLibrary", "Scope", "UnknownWord", "Verdict"]
