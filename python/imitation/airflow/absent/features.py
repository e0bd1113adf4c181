"""Looks up the parts of Airflow that Medusa has not."""

from __future__ import annotations

from importlib.machinery import ModuleSpec

from airflow._paths import internals
from airflow.absent import lack, modules, placeholder

MODULES = {f"airflow.{name}": advice for advice, names in internals.MODULES.items() for name in names.split()}
NAMES = {
    f"airflow.{module}.{name}": advice
    for advice, table in internals.NAMES.items()
    for module, names in table.items()
    for name in names.split()
}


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
