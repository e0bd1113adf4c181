"""Times and time zones as they travel between Python and Go. They are pendulum's where it is installed."""

from __future__ import annotations

import datetime as dt
import re
import zoneinfo
from typing import Any

pendulum: Any
try:
    import pendulum
except ImportError:
    pendulum = None

# MySQL stores no earlier year.
FIRST_YEAR = 1000

utc: dt.tzinfo = pendulum.timezone("UTC") if pendulum else dt.timezone.utc


def parse_timezone(name: str | int | dt.tzinfo) -> dt.tzinfo:
    if isinstance(name, dt.tzinfo):
        return name
    if isinstance(name, int):
        return dt.timezone(dt.timedelta(seconds=name))
    if name.lower() == "utc":
        return utc
    if re.fullmatch(r"[+-]\d\d:\d\d", name):
        return dt.datetime.strptime(name, "%z").tzinfo or utc
    zone: dt.tzinfo = pendulum.timezone(name) if pendulum else zoneinfo.ZoneInfo(name)
    return zone


def zone_name(zone: dt.tzinfo, at: dt.datetime | None = None) -> str:
    """Give the IANA name of a zone from zoneinfo, pendulum or pytz. Any other zone counts as its offset at a time."""
    for attribute in ("key", "name", "zone"):
        name = getattr(zone, attribute, None)
        if isinstance(name, str):
            return "UTC" if name == "+00:00" else name
    offset = (at or dt.datetime.now(utc)).astimezone(zone).strftime("%z")
    return "UTC" if offset == "+0000" else f"{offset[:3]}:{offset[3:5]}"


def enriched(value: dt.datetime) -> dt.datetime:
    return pendulum.instance(value) if pendulum else value


def instant(text: str | None) -> dt.datetime | None:
    moment = plain_instant(text)
    return moment and enriched(moment)


def plain_instant(text: str | None) -> dt.datetime | None:
    """Read a time as Go writes it, with up to nine decimals and any offset. The result is never pendulum's."""
    if text is None:
        return None
    clock, offset = (text[:-1], "+00:00") if text.endswith("Z") else (text[:-6], text[-6:])
    whole, _, fraction = clock.partition(".")
    return dt.datetime.fromisoformat(f"{whole}.{fraction[:6]:0<6}{offset}").astimezone(utc)


def stamp(value: Any, name: str) -> str:
    """Write a time for Go. A naive one is taken to be in UTC."""
    if not isinstance(value, dt.datetime):
        raise TypeError(f"{name} must be a datetime, not {value!r:.100}")
    if value.year == dt.datetime.min.year and name == "start_date":
        value = dt.datetime(FIRST_YEAR, 1, 1)  # Files say "since ever" with datetime.min.
    if value.utcoffset() is None:
        value = value.replace(tzinfo=dt.timezone.utc)
    try:
        moment = value.astimezone(utc)
    except OverflowError:
        moment = None
    if moment is None or moment.year < FIRST_YEAR:
        raise ValueError(f"{name} must be in the years {FIRST_YEAR} to 9999, not {value}")
    return str(moment.isoformat())
