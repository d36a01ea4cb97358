"""Finding pretrained weights: in a folder that the user names, in the hub's cache, or on the hub."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.progress import announce

#: The usual name of the file of weights in a repository of the Hugging Face hub.
WEIGHTS = "model.safetensors"
# Seconds to wait for the hub to answer.
_ANSWER_SECONDS = 10

_folder: ContextVar[Path | None] = ContextVar("weights_folder", default=None)


@contextmanager
def using_weights(folder: str | os.PathLike[str] | None) -> Iterator[None]:
    """Encoders that are made within the block take their weights from `folder`. None changes nothing.

    Where the weights lie is a fact about the machine, so no model or library stores it.
    """
    token = _folder.set(weights_folder(folder))
    try:
        yield
    finally:
        _folder.reset(token)


def weights_folder(given: str | os.PathLike[str] | None = None) -> Path | None:
    """Return the folder that is `given`, or else the one that `using_weights` has bound, if any."""
    return _folder.get() if given is None else Path(given)


def pretrained_weights(
    repository: str, folder: Path | None, ways_out: str, *, revision: str | None = None, file: str = WEIGHTS
) -> Path:
    """Return the path of a `file` of the hub's `repository`: in `folder` if given, or else in the cache.

    A file that is not cached is downloaded, after a warning with its size. If that fails, `ways_out` ends the
    error's message.
    """
    if folder is not None:
        if not (folder / file).is_file():
            raise SeewhyError(f"{folder}: holds no {file}; put that file of {repository} there")
        return folder / file

    # Saves 0.2 s in commands that need no weights.
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    cached = try_to_load_from_cache(repository, file, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    try:
        address = hf_hub_url(repository, file, revision=revision)
        size = get_hf_file_metadata(address, timeout=_ANSWER_SECONDS).size or 0  # this call does not retry
        amount = f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
        announce(f"downloading {file} of {repository}, {amount}, once", logging.WARNING)
        return Path(hf_hub_download(repository, file, revision=revision))
    except Exception as error:  # the hub's client raises the errors of whichever HTTP library it uses
        failure = f"{repository} is not cached and could not be downloaded ({_root_cause(error)})"
        raise SeewhyError(f"{failure}; {ways_out}") from error


def _root_cause(error: BaseException) -> str:
    """Return the first line of the innermost error, without a URL's query, which may hold a token."""
    while error.__cause__ is not None:
        error = error.__cause__
    first_line = str(error).strip().partition("\n")[0]
    return re.sub(r"\?[^\s']+", "", first_line).rstrip(".") or type(error).__name__
