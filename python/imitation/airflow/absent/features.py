"""Looks up the parts of Airflow that Medusa has not."""

from __future__ import annotations

import functools
from importlib.machinery import ModuleSpec
from typing import Any

from airflow._paths import internals
from airflow.absent import lack, modules, placeholder
from airflow.basics.exceptions import AirflowException
from airflow.basics.unsupported import NEEDS_AIRFLOW

MODULES = {f"airflow.{name}": advice for advice, names in internals.MODULES.items() for name in names.split()}
NAMES = {
    f"airflow.{module}.{name}": advice
    for advice, table in internals.NAMES.items()
    for module, names in table.items()
    for name in names.split()
}

_EXCEPTIONS = ("airflow.exceptions.", "airflow.sdk.exceptions.")


def _lack_of(path: str) -> lack.Feature | None:
    if path in NAMES:
        return lack.Feature(path, NAMES[path])
    while path and path not in MODULES:
        path = path.rpartition(".")[0]
    return lack.Feature(path, MODULES[path]) if path else None


def is_lacking(path: str) -> bool:
    return _lack_of(path) is not None


def find_spec(name: str) -> ModuleSpec | None:
    missing = _lack_of(name)
    return modules.spec(name, missing) if missing else None


def find_name(path: str) -> placeholder.Placeholder | None:
    if not (missing := _lack_of(path)):
        return None
    missing.note(path)
    return placeholder.make(missing, path)


def find_other_name(path: str) -> Any:
    """Give the stand-in for a name that has no advice of its own."""
    if path.startswith(_EXCEPTIONS) and path.rpartition(".")[2][0].isupper():
        return _exception(path.rpartition(".")[2])
    missing = lack.Feature(path, NEEDS_AIRFLOW)
    missing.note(path)
    return placeholder.make(missing, path)


@functools.cache
def _exception(name: str) -> type[Exception]:
    """Nothing here raises it, but a file may raise or catch it."""
    return type(name, (AirflowException,), {"__module__": "airflow.exceptions"})
