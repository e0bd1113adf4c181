"""For the migration report alone: stand-ins for Variables, Connections and environment variables that are missing."""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib
import json
import os
from collections.abc import Sequence
from typing import Any, TypeVar

from airflow.absent import callers
from airflow.core import assumed_files, guesses
from airflow.core.enums import NOTSET
from airflow.core.guesses import Guess, Text

from medusa_runtime.link import host

T = TypeVar("T")

enabled = False
# A lookup that may give None or "" is often a switch, so it gets a stand-in only if the file does not load without.
_even_optional = False


def value(kind: str, name: str) -> Text:
    host.transport.note(f"assumed {kind}", name)
    return Text(name)


def stands_in(fallback: object) -> bool:
    """Say whether a lookup that found nothing gets a stand-in, given the default that it names."""
    if enabled and (fallback is None or (isinstance(fallback, str) and not fallback)):
        host.transport.note("could assume", "optional")
        return _even_optional
    return enabled and fallback is NOTSET


def connection(blank: T) -> T:
    name = value("connection", repr(blank))
    fields = ("conn_type", "host", "login", "password", "schema", "extra")
    vars(blank).update({field: Text(f"{name}_{field}") for field in fields}, port=1)
    return blank


def enable(kinds: Sequence[str], roots: Sequence[str]) -> None:
    """The kinds are those of python.assumption. The roots are the folders of the repository, from the DAG folder upwards."""
    global enabled, _even_optional
    enabled, _even_optional = True, "optional" in kinds
    guesses.agreed = {} if "comparisons" in kinds else None
    _cover_environment()
    assumed_files.cover(roots, invent="files" in kinds)
    parsers = [(json, "loads"), (ast, "literal_eval")]
    with contextlib.suppress(ImportError):
        parsers += [(importlib.import_module("yaml"), name) for name in ("load", "safe_load")]
    for module, name in parsers:
        setattr(module, name, _passing_values(getattr(module, name)))


def _passing_values(parse: Any) -> Any:
    @functools.wraps(parse)
    def parse_unless_assumed(*arguments: Any, **options: Any) -> Any:
        if arguments and isinstance(arguments[0], assumed_files.Invented):
            return arguments[0].read().parsed()
        if arguments and isinstance(arguments[0], Guess):
            return arguments[0].parsed()
        return parse(*arguments, **options)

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

    class Copy(dict[str, str]):
        def __missing__(self, key: str) -> Any:
            return read(key, NOTSET)

    members = {
        "__getitem__": lambda _, key: read(key, NOTSET),
        "get": staticmethod(get),
        "copy": lambda _: Copy(environ),
    }
    environ.__class__ = type("Environ", (type(environ),), members)
    os.getenv = get
