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


def find_spec(name: str) -> ModuleSpec | None:
    top = name
    while top and top not in MODULES:
        top = top.rpartition(".")[0]
    return modules.spec(name, lack.Feature(top, MODULES[top])) if top else None


def find_name(path: str) -> placeholder.Placeholder | None:
    if path not in NAMES:
        return None
    missing = lack.Feature(path, NAMES[path])
    missing.note(path)
    return placeholder.make(missing, path)
