"""Rendering self-contained pages: escaped text, inline pictures, nothing fetched."""

import base64
import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from seewhy.media.images import encode_image
from seewhy.runtime.atomic import atomic_write

if TYPE_CHECKING:
    from matplotlib.figure import Figure

templates = Environment(
    loader=PackageLoader("seewhy.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_page(path: Path, template: str, **values: Any) -> None:
    """Render one of the files in `templates/` with `values`, and write it to `path`."""
    page = templates.get_template(template).render(**values)
    with atomic_write(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")


def picture_uri(picture: np.ndarray | Image.Image) -> str:
    """Return an image, or RGB pixels (height, width, 3) of uint8, as a JPEG data URI."""
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    return jpeg_uri(encode_image(image, "JPEG", quality=88))


def jpeg_uri(jpeg: bytes) -> str:
    """Return the bytes of a JPEG file as a data URI."""
    return _data_uri("image/jpeg", jpeg)


def figure_uri(figure: "Figure") -> str:
    """Return a Matplotlib figure as a PNG data URI."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130, bbox_inches="tight")
    return _data_uri("image/png", buffer.getvalue())


def _data_uri(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
