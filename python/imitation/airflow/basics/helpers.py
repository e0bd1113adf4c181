"""The small functions of airflow.utils that providers and DAG files lean on."""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import itertools
import os
import pkgutil
import re
import socket
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from getpass import getuser
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any, TypeVar

from airflow.basics import ids
from airflow.basics.enums import NOTSET

from medusa_runtime.link import environ

__all__ = [
    "TemporaryDirectory",
    "as_flattened_list",
    "at_most_one",
    "chunks",
    "convert_camel_to_snake",
    "exactly_one",
    "get_hostname",
    "getuser",
    "import_string",
    "is_container",
    "iter_namespace",
    "md5",
    "merge_dicts",
    "mkdirs",
    "partition",
    "patch_environ",
    "prune_dict",
    "qualname",
    "to_boolean",
    "validate_key",
]

T = TypeVar("T")

get_hostname = socket.getfqdn


def import_string(dotted_path: str) -> Any:
    module, dot, name = dotted_path.rpartition(".")
    if not dot:
        raise ImportError(f"{dotted_path!r} is not a module's path followed by a name")
    try:
        return getattr(importlib.import_module(module), name)
    except AttributeError:
        raise ImportError(f"the module {module} has no {name!r}") from None


def iter_namespace(ns: ModuleType) -> Iterator[pkgutil.ModuleInfo]:
    return pkgutil.iter_modules(ns.__path__, f"{ns.__name__}.")


def qualname(o: Any, use_qualname: bool = False, exclude_module: bool = False) -> str:
    named = o if hasattr(o, "__qualname__") else type(o)
    name = str(named.__qualname__ if use_qualname else named.__name__)
    return name if exclude_module or named.__module__ == "builtins" else f"{named.__module__}.{name}"


def validate_key(k: str, max_length: int = ids.LONGEST_ID) -> None:
    ids.check_id(k, "key")
    if len(k) > max_length:
        raise ValueError(f"the key {k!r} has more than {max_length} characters")


def is_container(obj: object) -> bool:
    return hasattr(obj, "__iter__") and not isinstance(obj, str)


def chunks(items: Sequence[T], chunk_size: int) -> Iterator[Sequence[T]]:
    if chunk_size <= 0:
        raise ValueError("chunk_size must be above 0")
    return (items[start : start + chunk_size] for start in range(0, len(items), chunk_size))


def as_flattened_list(iterable: Iterable[Iterable[T]]) -> list[T]:
    return list(itertools.chain.from_iterable(iterable))


def partition(pred: Callable[[T], bool], iterable: Iterable[T]) -> tuple[Iterable[T], Iterable[T]]:
    items = list(iterable)
    return itertools.filterfalse(pred, items), filter(pred, items)


def merge_dicts(dict1: Mapping[Any, Any], dict2: Mapping[Any, Any]) -> dict[Any, Any]:
    merged = dict(dict1)
    for key, value in dict2.items():
        is_nested = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge_dicts(merged[key], value) if is_nested else value
    return merged


def exactly_one(*args: object) -> bool:
    return sum(map(bool, args)) == 1


def at_most_one(*args: object) -> bool:
    return sum(bool(value) for value in args if value is not NOTSET) <= 1


def prune_dict(val: Any, mode: str = "strict") -> Any:
    """Drop None, or in the mode "truthy" all that is false, at every depth."""
    if mode not in ("strict", "truthy"):
        raise ValueError(f"mode must be 'strict' or 'truthy', not {mode!r}")

    def is_kept(value: object) -> bool:
        return value is not None if mode == "strict" else bool(value)

    if isinstance(val, dict):
        return {key: pruned for key, value in val.items() if is_kept(pruned := prune_dict(value, mode))}
    if isinstance(val, list):
        return [pruned for value in val if is_kept(pruned := prune_dict(value, mode))]
    return val


def convert_camel_to_snake(camel_str: str) -> str:
    return re.sub(r"(?<=.)([A-Z]+)", r"_\1", camel_str).lower()


def to_boolean(astring: str | None) -> bool:
    return (astring or "").lower() in ("1", "on", "t", "true", "y", "yes")


def md5(data: bytes = b"") -> Any:
    return hashlib.md5(data, usedforsecurity=False)


def mkdirs(path: str, mode: int) -> None:
    os.makedirs(path, mode, exist_ok=True)


def patch_environ(new_env_variables: Mapping[str, str]) -> contextlib.AbstractContextManager[None]:
    return environ.patched(new_env_variables)
