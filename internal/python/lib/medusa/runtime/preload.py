"""Does once, before any fork, the work that every child would repeat."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys

from airflow import _aliases
from airflow.core import instances, macros, templating, timezone
from medusa.runtime import output, submodules


def everything() -> list[str]:
    """Import and exercise what children use. Give the names of the libraries that are missing."""
    # These were for this process alone.
    for name in ("PYTHONHASHSEED", "OBJC_DISABLE_INITIALIZE_FORK_SAFETY"):
        os.environ.pop(name, None)
    for alias in _aliases.SOURCES:
        # To import airflow.sdk is to choose Airflow 3, which each file does for itself.
        if _aliases.SOURCES[alias] and not alias.startswith("airflow.sdk"):
            importlib.import_module(alias)
        _aliases.exports(alias)
    output.capture()
    submodules.offer()
    macros.ds_add("2000-01-01", 1)
    instances.instant("2000-01-01T00:00:00Z")
    if timezone.pendulum:
        timezone.pendulum.datetime(2000, 1, 1).format("YYYY")
    with contextlib.suppress(ImportError):
        templating.environment(None).from_string("{{ 1 }}").render()
        importlib.import_module("jinja2.debug")
    return [name for name in ("jinja2", "pendulum") if name not in sys.modules]
