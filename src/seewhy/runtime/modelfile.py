"""The file of a people or words model: a zip of `manifest.json` and `.npy` arrays. Loading runs no code."""

import json
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from seewhy.runtime.atomic import atomic_write
from seewhy.runtime.errors import BadFile, SeewhyError

#: A file whose members add up to more than this is refused before any is read.
MAX_UNPACKED_BYTES = 2 << 30

_PICKLE = "is a pickle, which could run code, and not a seewhy model"
# What reading or migrating a damaged file may raise.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    AttributeError,
    LookupError,
    RuntimeError,
    TypeError,
    ValueError,
)


@dataclass(frozen=True)
class ModelFile:
    """What a model file holds. `job` is "people" or "words"; `manifest` is plain JSON."""

    job: str
    manifest: Mapping[str, Any]
    arrays: Mapping[str, np.ndarray]
    version: int = 1

    def save(self, path: Path) -> None:
        """Write the model to a file, atomically."""
        with atomic_write(path) as temporary, temporary.open("wb") as stream:
            self.write(stream)

    def write(self, stream: IO[bytes]) -> None:
        """Write the model to a stream. The same model gives the same bytes, as there are no time stamps."""
        header = {"format": "seewhy", "version": self.version, "job": self.job, "model": self.manifest}
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(_member("manifest.json"), json.dumps(header, indent=1))
            for name, array in self.arrays.items():
                with archive.open(_member(f"{name}.npy"), "w") as member:
                    np.save(member, array, allow_pickle=False)


@dataclass(frozen=True)
class ModelFormat:
    """The format of the "people" or the "words" model, in all its versions.

    The first of `migrations` takes a file from version 1 to 2, the next from 2 to 3, and so on.
    """

    job: str
    migrations: Sequence[Callable[[ModelFile], ModelFile]] = ()

    @property
    def version(self) -> int:
        """The newest version, in which models are written."""
        return 1 + len(self.migrations)

    def file(self, manifest: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> ModelFile:
        """Return a model file of the newest version with this content."""
        return ModelFile(self.job, manifest, arrays, self.version)

    def load(self, path: Path) -> ModelFile:
        """Read a file of any version so far, and return it migrated to the newest."""
        try:
            with path.open("rb") as stream:
                return self.read(stream, path)
        except OSError as error:
            raise BadFile(path, f"{error.strerror}; name a seewhy {self.job} model") from error

    def read(self, stream: IO[bytes], path: Path) -> ModelFile:
        """Read a model from a stream, and return it migrated to the newest version. `path` is for errors."""
        _check_signature(stream, path)
        try:
            with zipfile.ZipFile(stream) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise BadFile(path, "unpacks to more than 2 GB, which no seewhy model does")
                header = self._header(archive, path)
                arrays = {
                    name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                    for name in archive.namelist()
                    if name.endswith(".npy")
                }
            file = ModelFile(self.job, dict(header["model"]), arrays, header["version"])
            for migrate in self.migrations[file.version - 1 :]:
                file = replace(migrate(file), version=file.version + 1)
        except SeewhyError:
            raise
        except _DAMAGE as error:
            raise BadFile(path, "is a truncated or damaged model; copy or train it again") from error
        return file

    def _header(self, archive: zipfile.ZipFile, path: Path) -> dict[str, Any]:
        """Return the content of `manifest.json`, if that shows a model which this format can read."""
        names = archive.namelist()
        if any(name.endswith(".pkl") for name in names):
            raise BadFile(path, _PICKLE)
        header = json.loads(archive.read("manifest.json")) if "manifest.json" in names else None
        if not isinstance(header, dict) or header.get("format") != "seewhy":
            raise BadFile(path, "is an archive, but not a seewhy model")
        if header["job"] != self.job:
            raise BadFile(path, f"is a {header['job']} model; this needs a {self.job} model")
        if header["version"] < 1:
            raise ValueError("versions count from 1")
        if header["version"] > self.version:
            raise BadFile(path, f"comes from a newer seewhy (format {header['version']}); upgrade seewhy")
        return header


def _member(name: str) -> zipfile.ZipInfo:
    """Return the entry of a compressed member, with a fixed date."""
    member = zipfile.ZipInfo(name)
    member.compress_type = zipfile.ZIP_DEFLATED
    return member


def _check_signature(stream: IO[bytes], path: Path) -> None:
    """Refuse a stream that does not begin as a zip archive does."""
    signature = stream.read(2)
    stream.seek(0)
    if signature.startswith(b"\x80"):
        raise BadFile(path, _PICKLE)
    if signature != b"PK":
        raise BadFile(path, "is not a seewhy model; name a file made by `people train` or `words learn`")
