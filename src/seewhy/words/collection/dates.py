"""When a photo was taken, as `YYYY-MM-DD HH:MM:SS` by the clock on the spot."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

# ISO 8601, EXIF and IPTC, to any precision. A date that ends with its year may mean either order of the rest.
_YEAR_FIRST = re.compile(
    r"(\d{4})(?:[-:/.]?(\d\d?)(?:[-:/.]?(\d\d?))?)?"
    r"(?:[T ](\d\d?):?(\d\d)(?::?(\d\d))?(?:\.\d+)? ?(?:Z|UTC|[+-][\d:]+)?)?"
)
_FIRST_YEAR = 1826  # of photography


def first_date(texts: Iterable[str]) -> str | None:
    """The first of `texts` that is a date. A year or a month alone stands for its first day."""
    for text in texts:
        if (found := _YEAR_FIRST.fullmatch(text.strip())) and int(found[1]) >= _FIRST_YEAR:
            year, month, day, hour, minute, second = (int(part or 0) for part in found.groups())
            with suppress(ValueError):
                return str(datetime(year, month or 1, day or 1, hour, minute, second))
    return None
