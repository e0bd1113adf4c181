"""Leads an old import path to the provider that has its classes now."""

from __future__ import annotations

import importlib
from typing import Any

from airflow._paths.moved import CLASSES, FLAT, MODULES

__all__ = ["FLAT", "MODULES", "find_name"]


def find_name(module: str, name: str) -> Any:
    """Give None if the provider is here and has no such name."""
    for target in MODULES[module]:
        provider = importlib.import_module(target)
        for spelling in (name, CLASSES.get(name, name)):
            if (found := getattr(provider, spelling, None)) is not None:
                return found
    return None
