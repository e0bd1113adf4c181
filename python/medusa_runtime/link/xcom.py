"""The built-in runtime's XCom values as JSON.

One that JSON lacks becomes {"__medusa__": its type, "value": its nearest JSON}. Real Airflow has a form of
its own, and reads this one too, because the tasks of a run may have different runtimes.
"""

from __future__ import annotations

import dataclasses
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from medusa_runtime.link import moments

__all__ = ["XCOM_RETURN_KEY"]

XCOM_RETURN_KEY = "return_value"
_TAG = "__medusa__"
_AIRFLOW_TAG = "__classname__"

_READERS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "float": float,
    "decimal": Decimal,
    "uuid": UUID,
    "date": date.fromisoformat,
    "timedelta": lambda seconds: timedelta(seconds=seconds),
}


def _tagged(kind: str, value: Any, **details: Any) -> dict[str, Any]:
    return {_TAG: kind, "value": value, **details}


def encode(value: Any) -> Any:
    if isinstance(value, Enum):
        return encode(value.value)
    if isinstance(value, float) and not math.isfinite(value):
        return _tagged("float", str(value))
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, list):
        return [encode(item) for item in value]
    if isinstance(value, Mapping):
        if _TAG in value:
            raise TypeError(f"an XCom cannot hold the key {_TAG!r}")
        return {
            key if isinstance(key, (int, float)) or key is None else str(key): encode(v) for key, v in value.items()
        }
    if isinstance(value, tuple):
        return _tagged("tuple", encode(list(value)))
    if isinstance(value, (set, frozenset)):
        return _tagged("set" if isinstance(value, set) else "frozenset", encode(sorted(value, key=repr)))
    if isinstance(value, datetime):
        zone = value.tzinfo and moments.zone_name(value.tzinfo, value)
        return _tagged("pendulum" if hasattr(value, "in_timezone") else "datetime", value.isoformat(), zone=zone)
    if isinstance(value, date):
        return _tagged("date", value.isoformat())
    if isinstance(value, timedelta):
        return _tagged("timedelta", value.total_seconds())
    if isinstance(value, (Decimal, UUID)):
        return _tagged("decimal" if isinstance(value, Decimal) else "uuid", str(value))
    if isinstance(value, Sequence) and not isinstance(value, (bytes, bytearray)):
        return [encode(item) for item in value]
    kind = type(value)
    if dataclasses.is_dataclass(kind):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(kind) if field.init}
        return _tagged("dataclass", encode(fields), module=kind.__module__, name=kind.__qualname__)
    if kind.__module__ == "numpy" and hasattr(value, "tolist"):
        return encode(value.tolist())
    raise TypeError(f"a value of type {kind.__name__} cannot be an XCom, as it is not JSON serializable")


def decode(data: Any) -> Any:
    if isinstance(data, list):
        return [decode(item) for item in data]
    if not isinstance(data, dict):
        return data
    if _AIRFLOW_TAG in data:
        return _from_airflow(data[_AIRFLOW_TAG], decode(data.get("__data__")))
    if _TAG not in data:
        return {key: decode(item) for key, item in data.items()}
    kind, value = data[_TAG], decode(data["value"])
    if kind in ("datetime", "pendulum"):
        moment = datetime.fromisoformat(value)
        if data["zone"] and data["zone"][0] not in "+-":
            moment = moment.astimezone(moments.parse_timezone(data["zone"]))
        return moments.enriched(moment) if kind == "pendulum" and moment.tzinfo else moment
    if kind == "dataclass":
        # Stored data must not cause an import, or a call of anything else.
        cls = getattr(sys.modules.get(data["module"]), data["name"], None)
        if not (isinstance(cls, type) and dataclasses.is_dataclass(cls)):
            raise TypeError(f"an XCom holds a {data['name']}; define or import that dataclass at the top of the file")
        return cls(**value)
    return _READERS[kind](value)


def is_tagged(data: Any) -> bool:
    """Say whether stored JSON holds a value in the built-in runtime's form."""
    if isinstance(data, dict):
        return _TAG in data or any(map(is_tagged, data.values()))
    return isinstance(data, list) and any(map(is_tagged, data))


def _from_airflow(class_name: str, data: Any) -> Any:
    """Read a value that real Airflow stored, if it is of a type that the built-in runtime has too."""
    kind = class_name.rpartition(".")[2].lower()
    is_standard = class_name.startswith(("builtins.", "datetime.", "decimal.", "pendulum.", "uuid."))
    if is_standard and kind in _READERS:
        return _READERS[kind](str(data) if kind == "decimal" else data)
    if is_standard and kind in ("timezone", "fixedtimezone"):
        return data
    if is_standard and kind == "datetime":
        return _datetime_from_airflow(data["timestamp"], data["tz"], is_pendulum=class_name.startswith("pendulum."))
    raise TypeError(f"an XCom holds a {class_name}, which only Airflow can read; install Airflow where this task runs")


def _datetime_from_airflow(timestamp: float, zone: Any, is_pendulum: bool) -> datetime:
    if zone is None:
        return datetime.fromtimestamp(timestamp)
    # Airflow keeps a zone as its name, or as a tuple that begins with the name.
    name = zone[0] if isinstance(zone, (list, tuple)) else zone
    moment = datetime.fromtimestamp(timestamp, moments.parse_timezone(name))
    return moments.enriched(moment) if is_pendulum else moment
