"""Finding pretrained weights: in a folder that the user names, in the hub's cache, or on the hub."""

from pathlib import Path

from seewhy.runtime.errors import SeewhyError, log

WEIGHTS = "model.safetensors"


def pretrained_weights(repository: str, folder: Path | None, ways_out: str) -> Path:
    """The path of a model's safetensors file. `ways_out` ends the message if it is not to be had."""
    if folder is not None:
        if not (folder / WEIGHTS).is_file():
            raise SeewhyError(f"{folder}: holds no {WEIGHTS}; put that file of {repository} there")
        return folder / WEIGHTS

    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, WEIGHTS), str):
        return Path(cached)
    try:
        get_hf_file_metadata(hf_hub_url(repository, WEIGHTS), timeout=10)  # this one does not retry
        log.info("downloading %s, once", repository)
        return Path(hf_hub_download(repository, WEIGHTS))
    except Exception as error:  # the hub's client raises the errors of whichever HTTP library it uses
        raise SeewhyError(f"{repository} is not cached and could not be downloaded; {ways_out}") from error
