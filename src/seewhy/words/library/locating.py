"""Finding the library of a served folder, also after that folder was renamed, moved or copied."""

import hashlib
import os
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from platformdirs import user_data_path

from seewhy.runtime.atomic import atomic_write, check_writable
from seewhy.runtime.cache import content_hash
from seewhy.runtime.database import encode_path
from seewhy.runtime.errors import BadFile, SeewhyError, log
from seewhy.runtime.locking import claim
from seewhy.words.library import files
from seewhy.words.library.database import Database, store_folder
from seewhy.words.library.files import Record

#: How many of a library's files are looked for in a folder. More than half must be there.
_PROBED_FILES = 20
#: How the name of a library ends once another has taken its place. None is ever deleted.
_SET_ASIDE = ".earlier.library"


def library_of(folder: Path, path: Path | None) -> Path:
    """Return the file of a folder's library, which is made, empty, if there is none.

    Without `path`, it lies among the user's application data, under a name that only this folder gets. A
    folder that has none there takes over the library of the same photos under an earlier name.
    """
    if path is None:
        folder = folder.resolve()
        digest = hashlib.sha256(encode_path(os.path.normcase(folder))).hexdigest()[:8]
        home = user_data_path("seewhy", appauthor=False, ensure_exists=True)
        path = home / f"{folder.name[:40] or 'photos'}-{digest}.library"
        if not path.exists():
            _inherit(folder, path)
    if not path.is_file() or not path.stat().st_size:
        check_writable(path, kind="library")
        with claim(path), closing(Database.create(path)) as database, database.transaction(write=True) as sql:
            store_folder(sql, folder, path)
    return path


def _inherit(folder: Path, path: Path) -> None:
    """Put at `path` a copy of the library beside it that holds the photos of `folder`, if there is one.

    A library whose own folder is gone comes first, one that was set aside last, and otherwise the latest.
    """
    old_folders = {}
    for other in path.parent.glob("*.library"):
        with suppress(SeewhyError), closing(Database(other)) as database:  # another's fault stops nothing
            with database.transaction() as sql:
                probes = files.some_records(sql, _PROBED_FILES)
            if _holds_most(folder, probes):
                old_folders[other] = database.folder()
    if not old_folders:
        return

    def was_renamed(library: Path) -> bool:
        return not library.name.endswith(_SET_ASIDE) and not old_folders[library].exists()

    def preference(library: Path) -> tuple[bool, bool, float]:
        return was_renamed(library), not library.name.endswith(_SET_ASIDE), library.stat().st_mtime

    other = max(old_folders, key=preference)
    with claim(path), closing(Database(other)) as database:
        with atomic_write(path) as temporary:
            database.copy_to(temporary)
        with closing(Database(path)) as copy, copy.transaction(write=True) as sql:
            store_folder(sql, folder, path)
    log.info(
        "%s: has the photos of %s, so it gets their library and its verdicts", folder, old_folders[other]
    )
    # If the old name comes back, it should get the newer verdicts. But its drive may only be unplugged.
    if was_renamed(other):
        with suppress(OSError, SeewhyError), claim(other):
            other.rename(other.with_name(f"{other.stem}-{datetime.now():%Y%m%d-%H%M%S%f}{_SET_ASIDE}"))


def _holds_most(folder: Path, records: list[Record]) -> bool:
    """Return whether most of some files are in a folder, under the same names and with the same content."""
    found = 0
    for record in records:
        with suppress(OSError, BadFile):
            file = folder / record.name
            found += file.stat().st_size == record.size and content_hash(file) == record.content
    return 2 * found > len(records)
