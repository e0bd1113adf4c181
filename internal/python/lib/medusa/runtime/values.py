"""Turns what a file gave into the JSON of a definition, refusing what cannot be used."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from datetime import date, datetime
from enum import Enum
from typing import Any

from airflow.core import timezone
from airflow.core.instances import stamp
from airflow.core.sequences import LazySequence

_LARGEST_COUNT = 2**31 - 1


def jsonable(value: Any) -> Any:
    """Give the nearest JSON, the same in every process."""
    if isinstance(value, Enum):
        return jsonable(value.value)
    if value is None or isinstance(value, (str, int)) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, LazySequence)):
        return [jsonable(item) for item in value]
    if isinstance(value, (set, frozenset)):
        return sorted(map(jsonable, value), key=repr)
    if isinstance(value, date):
        return value.isoformat()
    return re.sub(r" at 0x[0-9a-f]+", "", str(value))


def integer(value: Any, name: str, least: int = 0) -> int:
    """Accept digits too, as counts often come from Variables."""
    try:
        number = int(value)
    except (TypeError, ValueError, OverflowError):
        raise TypeError(f"{name} must be a whole number, not {value!r}") from None
    if not least <= number <= _LARGEST_COUNT:
        raise ValueError(f"{name} must be from {least} to {_LARGEST_COUNT}, not {number}")
    return number


def optional_integer(value: Any, name: str) -> int | None:
    return None if value is None else integer(value, name)


def seconds(value: Any, name: str) -> float | None:
    if value is None:
        return None
    if (total := timezone.as_timedelta(value, name).total_seconds()) < 0:
        raise ValueError(f"{name} must not be negative")
    return total


def instant(value: datetime | None, name: str) -> str | None:
    return None if value is None else stamp(value, name)


def text(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {value!r}")
    return value


def choice(value: Any, name: str, choices: type[Enum]) -> str:
    try:
        return str(choices(value))
    except ValueError:
        raise ValueError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}") from None
