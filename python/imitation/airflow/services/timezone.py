"""Aware datetimes: pendulum's where it is installed, else plain ones."""

from __future__ import annotations

import datetime as dt
from typing import Any

from airflow.services.configuration import conf

from medusa_runtime.link.moments import enriched, parse_timezone, pendulum, utc

if pendulum:
    # Airflow 1.10 came with pendulum 1, which had this name.
    vars(pendulum).setdefault("Pendulum", pendulum.DateTime)

__all__ = """coerce_datetime convert_to_utc datetime from_timestamp is_localized is_naive make_aware make_naive parse
    parse_timezone utc utc_epoch utcnow""".split()


def default_zone() -> dt.tzinfo:
    name = conf.get("core", "default_timezone")
    if name != "system":
        return parse_timezone(name)
    return pendulum.local_timezone() if pendulum else dt.datetime.now().astimezone().tzinfo or utc


def utcnow() -> dt.datetime:
    return dt.datetime.now(utc)


def utc_epoch() -> dt.datetime:
    return dt.datetime(1970, 1, 1, tzinfo=utc)


def is_localized(value: dt.datetime) -> bool:
    return value.utcoffset() is not None


def is_naive(value: dt.datetime) -> bool:
    return value.utcoffset() is None


def make_aware(value: dt.datetime, timezone: dt.tzinfo | None = None) -> dt.datetime:
    if is_localized(value):
        raise ValueError(f"make_aware needs a datetime with no time zone, not {value}")
    zone = timezone or default_zone()
    # A time that the clocks repeat means its second occurrence. pytz's zones cannot simply be attached.
    aware: dt.datetime = zone.localize(value) if hasattr(zone, "localize") else value.replace(tzinfo=zone, fold=1)
    return aware


def make_naive(value: dt.datetime, timezone: dt.tzinfo | None = None) -> dt.datetime:
    if is_naive(value):
        raise ValueError(f"make_naive needs a datetime with a time zone, not {value}")
    local = value.astimezone(timezone or default_zone())
    return dt.datetime.combine(local.date(), local.time())


def coerce_datetime(v: dt.datetime | None, tz: dt.tzinfo | None = None) -> dt.datetime | None:
    if v is None:
        return None
    return enriched(v if is_localized(v) else make_aware(v, tz))


def convert_to_utc(value: dt.datetime | None) -> dt.datetime | None:
    if value is None:
        return None
    return enriched((value if is_localized(value) else make_aware(value)).astimezone(utc))


def datetime(*fields: Any, **named: Any) -> dt.datetime:
    return dt.datetime(*fields, **{"tzinfo": default_zone(), **named})


def from_timestamp(timestamp: float, tz: str | dt.tzinfo = utc) -> dt.datetime:
    return enriched(dt.datetime.fromtimestamp(timestamp, parse_timezone(tz)))


def parse(string: str, timezone: str | dt.tzinfo | None = None, *, strict: bool = False) -> dt.datetime:
    zone = parse_timezone(timezone) if timezone else default_zone()
    if pendulum:
        parsed: dt.datetime = pendulum.parse(string, tz=zone, strict=strict)
        return parsed
    parsed = dt.datetime.fromisoformat(string.replace("Z", "+00:00"))
    return parsed if is_localized(parsed) else make_aware(parsed, zone)


def as_datetime(value: Any, name: str, zone: dt.tzinfo | None = None) -> dt.datetime | None:
    """Read an argument such as start_date, keeping its time zone."""
    if value is None or isinstance(value, dt.datetime):
        return coerce_datetime(value, zone)
    if isinstance(value, str):
        return parse(value, zone)
    raise TypeError(f"{name} must be a datetime, not {value!r}")


def as_timedelta(value: Any, name: str) -> dt.timedelta:
    if isinstance(value, dt.timedelta):
        return value
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        return dt.timedelta(seconds=value)
    raise TypeError(f"{name} must be a timedelta or a number of seconds, not {value!r}")
