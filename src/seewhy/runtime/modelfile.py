"""The model file of both jobs: a zip archive of `manifest.json` and `.npy` arrays. Loading runs no code."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from seewhy.runtime.atomic import atomic_write
from seewhy.runtime.errors import BadFile

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 2 << 30


@dataclass(frozen=True)
class ModelFile:
    """What a model file holds. `job` is "people" or "words"; `manifest` is plain JSON."""

    job: str
    manifest: Mapping[str, Any]
    arrays: Mapping[str, np.ndarray]

    def save(self, path: Path) -> None:
        with atomic_write(path) as temporary, temporary.open("wb") as stream:
            self.write(stream)

    def write(self, stream: IO[bytes]) -> None:
        """The same model gives the same bytes: the members carry no time stamps."""
        header = {"format": "seewhy", "version": FORMAT_VERSION, "job": self.job, "model": self.manifest}
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(_member("manifest.json"), json.dumps(header, indent=1))
            for name, array in self.arrays.items():
                with archive.open(_member(f"{name}.npy"), "w") as member:
                    np.save(member, array, allow_pickle=False)

    @classmethod
    def load(cls, path: Path, job: str) -> "ModelFile":
        try:
            with path.open("rb") as stream:
                return cls.read(stream, job, path)
        except OSError as error:
            raise BadFile(path, f"{error.strerror}; name a seewhy {job} model") from error

    @classmethod
    def read(cls, stream: IO[bytes], job: str, path: Path) -> "ModelFile":
        """Read a model of `job` from a stream; `path` names it in errors."""
        _check_signature(stream, path)
        try:
            with zipfile.ZipFile(stream) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise BadFile(path, "unpacks to more than 2 GB, which no seewhy model does")
                manifest = _read_manifest(archive, job, path)
                arrays = {
                    name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                    for name in archive.namelist()
                    if name.endswith(".npy")
                }
        except BadFile:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, RuntimeError, ValueError) as error:
            raise BadFile(path, "is a truncated or damaged model; copy or train it again") from error
        return cls(job, manifest, arrays)


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)
    member.compress_type = zipfile.ZIP_DEFLATED
    return member


_PICKLE = "is a pickle, which could run code, and not a seewhy model"


def _check_signature(stream: IO[bytes], path: Path) -> None:
    signature = stream.read(2)
    stream.seek(0)
    if signature.startswith(b"\x80"):
        raise BadFile(path, _PICKLE)
    if signature != b"PK":
        raise BadFile(path, "is not a seewhy model; name a file made by `people train` or `words learn`")


def _read_manifest(archive: zipfile.ZipFile, job: str, path: Path) -> dict[str, Any]:
    names = archive.namelist()
    if any(name.endswith(".pkl") for name in names):
        raise BadFile(path, _PICKLE)
    header = json.loads(archive.read("manifest.json")) if "manifest.json" in names else None
    if not isinstance(header, dict) or header.get("format") != "seewhy":
        raise BadFile(path, "is an archive, but not a seewhy model")
    if header["version"] not in range(1, FORMAT_VERSION + 1):
        raise BadFile(path, f"comes from a newer seewhy (format {header['version']}); upgrade seewhy")
    if header["job"] != job:
        raise BadFile(path, f"is a {header['job']} model; this needs a {job} model")
    return header["model"]
