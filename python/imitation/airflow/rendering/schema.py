"""The part of JSON Schema that a Param uses."""

from __future__ import annotations

import ipaddress
import itertools
import operator
import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, time
from typing import Any

UNCHECKED_KEYWORDS = ("$ref", "dependentSchemas", "unevaluatedItems", "unevaluatedProperties")

_TYPES: dict[str, type | tuple[type, ...]] = {
    "null": type(None),
    "boolean": bool,
    "string": str,
    "number": (int, float),
    "array": (list, tuple),
    "object": dict,
}
_BOUNDS = {
    "minimum": (operator.ge, "at least"),
    "maximum": (operator.le, "at most"),
    "exclusiveMinimum": (operator.gt, "above"),
    "exclusiveMaximum": (operator.lt, "below"),
}
_SIZES = {"string": "Length", "array": "Items", "object": "Properties"}


def _iso(text: str) -> str:
    """Reduce an RFC 3339 time, which must have an offset, to what Python 3.9 can parse."""
    if not re.search(r"(Z|[+-]\d\d:\d\d)$", text, re.IGNORECASE):
        raise ValueError(text)
    return re.sub(r"\.\d+", "", text.upper()).replace("Z", "+00:00")


_FORMATS: dict[str, Callable[[str], object]] = {
    "date": lambda text: re.fullmatch(r"\d{4}-\d\d-\d\d", text) and date.fromisoformat(text),
    "date-time": lambda text: "T" in text.upper() and datetime.fromisoformat(_iso(text)),
    "time": lambda text: time.fromisoformat(_iso(text + "Z" if len(text) == len("00:00:00") else text)),
    "email": lambda text: "@" in text,
    "ipv4": ipaddress.IPv4Address,
    "ipv6": ipaddress.IPv6Address,
    "regex": re.compile,
    "uuid": lambda text: re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text, re.IGNORECASE),
    "idn-email": lambda text: "@" in text,
}


def _has_type(value: Any, name: str) -> bool:
    if isinstance(value, bool):
        return name == "boolean"
    if name == "integer":
        return isinstance(value, int) or (isinstance(value, float) and value.is_integer())
    if name not in _TYPES:
        raise ValueError(f"{name!r} is not a JSON Schema type")
    return isinstance(value, _TYPES[name])


def _same(left: Any, right: Any) -> bool:
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def _fits(value: Any, schema: Any) -> bool:
    return next(faults(value, schema), None) is None


def faults(value: Any, schema: dict[str, Any] | bool) -> Iterator[str]:
    """Say each way in which a value departs from a schema."""
    if isinstance(schema, bool):
        if not schema:
            yield f"{value!r} is not allowed"
        return
    for demand in _unmet(value, schema):
        yield f"{value!r} must {demand}"
    for part in schema.get("allOf", ()):
        yield from faults(value, part)
    if "if" in schema:
        yield from faults(value, schema.get("then" if _fits(value, schema["if"]) else "else", True))
    if _has_type(value, "array"):
        items = schema.get("items", True)
        first, rest = (items, True) if isinstance(items, list) else (schema.get("prefixItems", []), items)
        for item, part in zip(value, [*first, *[rest] * len(value)]):
            yield from faults(item, part)
    if _has_type(value, "object"):
        for key, item in value.items():
            yield from faults(key, schema.get("propertyNames", True))
            parts = [part for pattern, part in schema.get("patternProperties", {}).items() if re.search(pattern, key)]
            parts += [part for name, part in schema.get("properties", {}).items() if name == key]
            for part in parts or [schema.get("additionalProperties", True)]:
                yield from (f"{key}: {fault}" for fault in faults(item, part))


def _unmet(value: Any, schema: dict[str, Any]) -> Iterator[str]:
    types = [schema["type"]] if isinstance(schema.get("type"), str) else schema.get("type")
    if types and not any(_has_type(value, name) for name in types):
        yield f"be of type {' or '.join(types)}"
    if "enum" in schema and not any(_same(value, choice) for choice in schema["enum"]):
        yield f"be one of {schema['enum']!r}"
    if "const" in schema and not _same(value, schema["const"]):
        yield f"be {schema['const']!r}"
    if "anyOf" in schema and not any(_fits(value, part) for part in schema["anyOf"]):
        yield f"fit one of {schema['anyOf']!r}"
    if "oneOf" in schema and sum(_fits(value, part) for part in schema["oneOf"]) != 1:
        yield f"fit exactly one of {schema['oneOf']!r}"
    if "not" in schema and _fits(value, schema["not"]):
        yield f"not fit {schema['not']!r}"
    for name, suffix in _SIZES.items():
        if _has_type(value, name):
            if len(value) < schema.get(f"min{suffix}", 0):
                yield f"have a length of at least {schema[f'min{suffix}']}"
            if len(value) > schema.get(f"max{suffix}", len(value)):
                yield f"have a length of at most {schema[f'max{suffix}']}"
    if _has_type(value, "number"):
        for keyword, (holds, words) in _BOUNDS.items():
            if keyword in schema and not holds(value, schema[keyword]):
                yield f"be {words} {schema[keyword]}"
        if "multipleOf" in schema and not (value / schema["multipleOf"]).is_integer():
            yield f"be a multiple of {schema['multipleOf']}"
    elif _has_type(value, "string"):
        if "pattern" in schema and not re.search(schema["pattern"], value):
            yield f"match {schema['pattern']!r}"
        if not _has_format(value, schema.get("format", "")):
            yield f"be a valid {schema['format']}"
    elif _has_type(value, "array"):
        if schema.get("uniqueItems") and any(_same(*pair) for pair in itertools.combinations(value, 2)):
            yield "hold no item twice"
        if "contains" in schema:
            count = sum(_fits(item, schema["contains"]) for item in value)
            if not schema.get("minContains", 1) <= count <= schema.get("maxContains", count):
                yield f"not have {count} items that fit {schema['contains']!r}"
    elif _has_type(value, "object"):
        required = schema["required"] if isinstance(schema.get("required"), list) else []
        implied = [key for name, keys in schema.get("dependentRequired", {}).items() if name in value for key in keys]
        yield from (f"have the key {key!r}" for key in [*required, *implied] if key not in value)


def _has_format(text: str, name: str) -> bool:
    try:
        return name not in _FORMATS or bool(_FORMATS[name](text))
    except (ValueError, re.error):
        return False
