"""Parsing when a photo was taken, to `YYYY-MM-DD HH:MM:SS` in the local time of the place."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

# ISO 8601, EXIF and IPTC, to any precision. A date that ends with its year is ambiguous, and is not read.
_YEAR_FIRST = re.compile(
    r"(\d{4})(?:[-:/.]?(\d\d?)(?:[-:/.]?(\d\d?))?)?"
    r"(?:[T ](\d\d?):?(\d\d)(?::?(\d\d))?(?:\.\d+)? ?(?:Z|UTC|[+-][\d:]+)?)?"
)
# The year of the first photograph. An earlier one is a placeholder, such as 0000.
_FIRST_YEAR = 1826


def first_date(texts: Iterable[str]) -> str | None:
    """Parse the first of `texts` that is a date. A year or a month alone stands for its first day."""
    for text in texts:
        match = _YEAR_FIRST.fullmatch(text.strip())
        if not match:
            continue
        year, month, day, hour, minute, second = (int(part or 0) for part in match.groups())
        if year >= _FIRST_YEAR:
            with suppress(ValueError):
                return str(datetime(year, month or 1, day or 1, hour, minute, second))
    return None
