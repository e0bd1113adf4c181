"""The standard library's names that Airflow passes on."""

import importlib
from functools import cache, cached_property
from typing import Literal, Protocol, TypedDict, runtime_checkable

__all__ = ["Literal", "Protocol", "TypedDict", "cache", "cached_property", "runtime_checkable"]

try:
    _newest = importlib.import_module("typing_extensions")
except ImportError:
    _newest = importlib.import_module("typing")

for _name in ("ParamSpec", "Self", "TypeAlias", "TypeGuard"):
    if hasattr(_newest, _name):
        globals()[_name] = getattr(_newest, _name)
        __all__ += [_name]
