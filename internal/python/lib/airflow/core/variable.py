"""Variables: from the environment first, then from Medusa."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator
from typing import Any

from airflow.core import assumed, host, source
from airflow.core.enums import NOTSET
from airflow.core.exceptions import VariableNotFound
from airflow.core.masking import mask_secret

__all__ = ["Variable"]

# While a file is imported, each Variable keeps one value. It is None at other times.
_during_import: dict[str, str | None] | None = None


@contextlib.contextmanager
def importing(pinned: dict[str, str | None]) -> Iterator[None]:
    """Answer from `pinned` first, and keep writes to ourselves, as a file is imported again for every task."""
    global _during_import
    _during_import = dict(pinned)
    try:
        yield
    finally:
        _during_import = None


def _look_up(key: str) -> str | None:
    if _during_import is not None and key in _during_import:
        return _during_import[key]
    text = os.environ.get(f"AIRFLOW_VAR_{key.upper()}")
    if text is None:
        text = host.call("variable", key=key)["text"]
    if _during_import is not None:
        _during_import[key] = text
        host.transport.note("variable", key, text)
    return text


def _store(key: str, text: str | None, description: str | None = None) -> None:
    if _during_import is not None:
        source.warn(f"the Variable {key!r} is changed while the file loads, which is not stored; change it in a task")
        _during_import[key] = text
    elif text is None:
        host.call("delete_variable", key=key)
    else:
        host.call("set_variable", key=key, text=text, description=description or "")


class Variable:
    @staticmethod
    def get(key: str, default_var: Any = NOTSET, deserialize_json: bool = False, *, default: Any = NOTSET) -> Any:
        text = _look_up(key)
        if text is None:
            fallback = default if default_var is NOTSET else default_var
            if assumed.stands_in(fallback):
                guess = assumed.value("variable", key)
                return guess.parsed() if deserialize_json else guess
            if fallback is NOTSET:
                raise VariableNotFound(f"Variable {key} does not exist")
            return fallback
        mask_secret(text, key)
        if deserialize_json:
            value = json.loads(text)
            mask_secret(value, key)
            return value
        if text.startswith("{"):
            with contextlib.suppress(ValueError):
                mask_secret(json.loads(text), key)
        return text

    @staticmethod
    def set(key: str, value: Any, description: str | None = None, serialize_json: bool = False) -> None:
        text = json.dumps(value, indent=2) if serialize_json else str(value)
        mask_secret(text, key)
        _store(key, text, description)

    @staticmethod
    def update(key: str, value: Any, serialize_json: bool = False) -> None:
        Variable.get(key)
        Variable.set(key, value, serialize_json=serialize_json)

    @staticmethod
    def setdefault(key: str, default: Any, description: str | None = None, deserialize_json: bool = False) -> Any:
        try:
            return Variable.get(key, deserialize_json=deserialize_json)
        except VariableNotFound:
            if default is None:
                raise ValueError(f"the default of the Variable {key!r} must not be None") from None
        Variable.set(key, default, description, serialize_json=deserialize_json)
        return default

    @staticmethod
    def delete(key: str) -> None:
        _store(key, None)
