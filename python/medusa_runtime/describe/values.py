"""Turns what a file gave into the JSON of a definition, refusing what cannot be used."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from enum import Enum
from typing import Any

from medusa_runtime.describe import classes
from medusa_runtime.interface import runtime
from medusa_runtime.link import moments

_LARGEST_COUNT = 2**31 - 1


def jsonable(value: Any) -> Any:
    """Give the nearest JSON, the same in every process."""
    if isinstance(value, Enum):
        return jsonable(value.value)
    is_finite_float = isinstance(value, float) and math.isfinite(value)
    if value is None or isinstance(value, (str, int)) or is_finite_float:
        return value
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)) or classes.is_a(value, "LazySequence"):
        return [jsonable(item) for item in value]
    if isinstance(value, (set, frozenset)):
        return sorted(map(jsonable, value), key=repr)
    if isinstance(value, date):
        return value.isoformat()
    if classes.is_unset(value):
        return None
    if isinstance(getattr(type(value), "attribute_map", None), dict):  # It is a Kubernetes object.
        return {name: jsonable(item) for name, item in value.to_dict().items() if item is not None}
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
    if isinstance(value, bool) or not isinstance(value, (timedelta, int, float)):
        raise TypeError(f"{name} must be a timedelta or a number of seconds, not {value!r}")
    total = value.total_seconds() if isinstance(value, timedelta) else float(value)
    if total < 0:
        raise ValueError(f"{name} must not be negative")
    return total


def instant(value: datetime | None, name: str) -> str | None:
    return None if value is None else moments.stamp(_aware(value), name)


def _aware(value: Any) -> Any:
    """A file may have assigned a naive date after it made the task."""
    is_naive = isinstance(value, str) or isinstance(value, datetime) and value.tzinfo is None
    return runtime().as_datetime(value) if is_naive else value


def text(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {value!r}")
    return value


def choice(value: Any, name: str, choices: Sequence[str]) -> str:
    word = value.value if isinstance(value, Enum) else value
    if word not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return str(word)
