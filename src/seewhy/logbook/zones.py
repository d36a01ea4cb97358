"""Time zones, by the names under which a logbook stores them."""

import os
from contextlib import suppress
from datetime import tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from seewhy.runtime.errors import SeewhyError


def checked_zone(name: str) -> str:
    """The usual spelling of a time zone's name, which the user may have typed in any letter case."""
    spellings = {known.lower(): known for known in available_timezones()}
    spelling = spellings.get(name.strip().lower().replace(" ", "_"))
    if spelling is None:
        raise SeewhyError(f"{name}: is no time zone; name one as in Europe/Berlin, America/New_York or UTC")
    return spelling


def machine_zone() -> str | None:
    """The name of this machine's time zone, if it has one that `zone_named` knows."""
    import tzlocal

    with suppress(KeyError, ValueError):
        name = os.environ.get("TZ", "").removeprefix(":") or tzlocal.get_localzone_name()
        return name if zone_named(name) else None
    return None


@cache
def zone_named(name: str | None) -> tzinfo | None:
    """The zone of a stored name, which may be anything that the variable TZ takes. None is this machine's."""
    if name is None:
        return None
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError):  # a file, or a rule such as CET-1CEST
        from dateutil import tz

        return tz.gettz(name) if name.startswith("/") else tz.tzstr(name, posix_offset=True)
