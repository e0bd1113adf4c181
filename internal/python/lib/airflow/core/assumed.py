"""For the migration report alone: stand-ins for Variables, Connections and environment variables that are missing."""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib
import json
import os
import re
from collections.abc import Iterator
from typing import Any, TypeVar

from airflow.absent import callers
from airflow.core import host
from airflow.core.enums import NOTSET

T = TypeVar("T")

enabled = False
# A lookup that may give None is often a switch, so it gets a stand-in only if the file does not load without.
_even_optional = False

# Some values must be of a certain form, which their name tells.
_FORMS = {
    r"(^|_)(cron|schedule)(_|$)": "0 0 * * *",
    r"(^|_)(date|day)$|start_date|end_date": "2024-01-01",
    r"(^|_)(timezone|tz)$": "UTC",
}


class Value(str):
    """A text that also passes for a number, a list or a JSON object, as it is not known which is wanted."""

    name: str

    def __new__(cls, name: str) -> Value:
        form = next((text for pattern, text in _FORMS.items() if re.search(pattern, name.lower())), None)
        value = super().__new__(cls, form or re.sub(r"\W", "_", name))
        value.name = name
        return value

    def __deepcopy__(self, memo: object) -> Value:
        return self

    def __str__(self) -> str:
        return self

    def __index__(self) -> int:
        return 1

    __int__ = __index__

    def __float__(self) -> float:
        return 1.0

    def __getitem__(self, key: Any) -> str:
        return super().__getitem__(key) if isinstance(key, slice) else Value(f"{self.name}_{key}")

    def __setitem__(self, key: object, value: object) -> None:
        """A file may add to the object that it has read."""

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def get(self, key: object, default: Any = None) -> Any:
        return self[key] if default is None else default

    def keys(self) -> list[str]:
        return [self["item"]]

    def values(self) -> list[str]:
        return [self["value"]]

    def items(self) -> list[tuple[str, str]]:
        return [(self["item"], self["value"])]

    def strip(self, characters: str | None = None) -> str:
        return self

    def split(self, sep: str | None = None, maxsplit: Any = -1) -> list[str]:
        return [self]


def value(kind: str, name: str) -> Value:
    host.transport.note(f"assumed {kind}", name)
    return Value(name)


def stands_in(fallback: object) -> bool:
    """Say whether a lookup that found nothing gets a stand-in, given the default that it names."""
    if enabled and fallback is None:
        host.transport.note("optional", "")
        return _even_optional
    return enabled and fallback is NOTSET


def connection(blank: T) -> T:
    name = value("connection", repr(blank))
    fields = ("conn_type", "host", "login", "password", "schema", "extra")
    vars(blank).update({field: name[field] for field in fields}, port=1)
    return blank


def enable(even_optional: bool) -> None:
    global enabled, _even_optional
    enabled, _even_optional = True, even_optional
    _cover_environment()
    parsers = [(json, "loads"), (ast, "literal_eval")]
    with contextlib.suppress(ImportError):
        parsers += [(importlib.import_module("yaml"), name) for name in ("load", "safe_load")]
    for module, name in parsers:
        setattr(module, name, _passing_values(getattr(module, name)))


def _passing_values(parse: Any) -> Any:
    @functools.wraps(parse)
    def parse_unless_assumed(*arguments: Any, **options: Any) -> Any:
        return arguments[0] if arguments and isinstance(arguments[0], Value) else parse(*arguments, **options)

    return parse_unless_assumed


def _cover_environment() -> None:
    """Only the repository's own lookups are covered: libraries ask for many variables that are better unset."""
    environ, look_up = os.environ, type(os.environ).__getitem__

    def read(key: str, default: Any) -> Any:
        try:
            return look_up(environ, key)
        except KeyError:
            if callers.is_repository(callers.caller()) and stands_in(default):
                return value("environment", key)
            if default is NOTSET:
                raise
            return default

    def get(key: str, default: Any = None) -> Any:
        return read(key, default)

    members = {"__getitem__": lambda _, key: read(key, NOTSET), "get": staticmethod(get)}
    environ.__class__ = type("Environ", (type(environ),), members)
    os.getenv = get
