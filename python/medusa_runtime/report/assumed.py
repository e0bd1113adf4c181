"""Stand-ins for Variables, Connections and environment variables that are missing."""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib
import json
import os
from collections.abc import Sequence
from typing import Any

from airflow.absent import callers
from airflow.basics.enums import NOTSET
from airflow.basics.exceptions import AirflowNotFoundException
from airflow.services.configuration import AirflowConfigParser
from airflow.services.connection import Connection
from airflow.services.variable import Variable

from medusa_runtime.link import host, masking
from medusa_runtime.report import assumed_files, guesses
from medusa_runtime.report.guesses import Guess, Text

# A lookup that may give None or "" is often a switch, so it gets a stand-in only if the file does not load without.
_even_optional = False
_MISSING = object()


def _value(kind: str, name: str) -> Text:
    host.transport.note(f"assumed {kind}", name)
    return Text(name)


def _stands_in(fallback: object) -> bool:
    """Say whether a lookup that found nothing gets a stand-in, given the default that it names."""
    if fallback is None or (isinstance(fallback, str) and not fallback):
        host.transport.note("could assume", "optional")
        return _even_optional
    return fallback is NOTSET


def enable(kinds: Sequence[str], roots: Sequence[str]) -> None:
    """The kinds are those of python.assumption. The roots are the folders of the repository, from the DAG folder upwards."""
    global _even_optional
    _even_optional = "optional" in kinds
    callers.go_betweens += [__name__, assumed_files.__name__]
    # A stand-in spells the name of what is missing, which the report has to show.
    masking.made_up.append(Guess)
    guesses.agreed = {} if "comparisons" in kinds else None
    _cover_variables()
    _cover_connections()
    _cover_settings()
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


def _cover_variables() -> None:
    look_up = Variable.get

    def get(key: str, default_var: Any = NOTSET, deserialize_json: bool = False, *, default: Any = NOTSET) -> Any:
        found = look_up(key, _MISSING, deserialize_json)
        if found is not _MISSING:
            return found
        fallback = default if default_var is NOTSET else default_var
        if not _stands_in(fallback):
            return fallback
        guess = _value("variable", key)
        return guess.parsed() if deserialize_json else guess

    _replace(Variable, get=staticmethod(get))


def _cover_connections() -> None:
    look_up, read_extra = vars(Connection)["get"].__func__, vars(Connection)["extra_dejson"].fget

    def get(cls: type[Connection], conn_id: str) -> Any:
        with contextlib.suppress(AirflowNotFoundException):
            return look_up(cls, conn_id)
        blank = cls(conn_id)
        name = _value("connection", repr(blank))
        fields = ("conn_type", "host", "login", "password", "schema", "extra")
        vars(blank).update({field: Text(f"{name}_{field}") for field in fields}, port=1)
        return blank

    def extra_dejson(self: Connection) -> Any:
        return self.extra.parsed() if isinstance(self.extra, Guess) else read_extra(self)

    method: Any = classmethod(get)
    _replace(Connection, get=method, get_connection_from_secrets=method, extra_dejson=property(extra_dejson))


def _cover_settings() -> None:
    _replace(AirflowConfigParser, _missing=lambda self, section, key, variable: _value("environment", variable))


def _replace(cls: type, **members: object) -> None:
    for name, member in members.items():
        setattr(cls, name, member)


def _cover_environment() -> None:
    """Only the repository's own lookups are covered: libraries ask for many variables that are better unset."""
    environ, look_up = os.environ, type(os.environ).__getitem__

    def read(key: str, default: Any) -> Any:
        try:
            return look_up(environ, key)
        except KeyError:
            if callers.is_repository(callers.caller()) and _stands_in(default):
                return _value("environment", key)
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
