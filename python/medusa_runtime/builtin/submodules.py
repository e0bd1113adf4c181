"""Airflow has imported much of the standard library, so files get away with `import urllib` for `urllib.request`."""

from __future__ import annotations

import functools
import importlib
from types import ModuleType

_IMPORTED_BY_AIRFLOW = {
    "concurrent": "futures",
    "email": "header message mime parser utils",
    "http": "client cookiejar cookies",
    "importlib": "abc metadata resources util",
    "logging": "config handlers",
    "urllib": "error parse request",
}


def offer() -> None:
    """Import each when it is first asked for, as few files want any."""
    for package in _IMPORTED_BY_AIRFLOW:
        vars(importlib.import_module(package)).setdefault("__getattr__", functools.partial(_submodule, package))


def _submodule(package: str, name: str) -> ModuleType:
    if name not in _IMPORTED_BY_AIRFLOW[package].split():
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    return importlib.import_module(f"{package}.{name}")
