"""Makes a module for each import path in the table, when it is first imported."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from airflow._paths import PATHS
from airflow.core import edition

REAL_PACKAGES = ("core", "builtin", "_paths")


def _with_parents(paths: dict[str, str]) -> dict[str, list[str]]:
    sources: dict[str, list[str]] = {}
    for modules, aliases in paths.items():
        for alias in aliases.split():
            name = "airflow" if alias == "." else f"airflow.{alias}"
            sources.setdefault(name, []).extend(modules.split())
            while name := name.rpartition(".")[0]:
                sources.setdefault(name, [])
    return sources


SOURCES = _with_parents(PATHS)


@functools.cache
def exports(alias: str) -> dict[str, Any]:
    """Give what an alias holds: for each of its sources `__all__`, or else the public names defined there."""
    found: dict[str, Any] = {}
    for source in SOURCES[alias]:
        module = importlib.import_module(f"airflow.{source}")
        names = getattr(module, "__all__", None) or [
            name
            for name, value in vars(module).items()
            if not name.startswith("_") and getattr(value, "__module__", None) == module.__name__
        ]
        found.update((name, getattr(module, name)) for name in names)
    return found


def attribute(alias: str, name: str) -> Any:
    """Look a name up, importing a submodule if need be, so that `import airflow` is enough for any path."""
    if not name.startswith("__") and name not in REAL_PACKAGES:
        if name in exports(alias):
            return exports(alias)[name]
        if f"{alias}.{name}" in SOURCES:
            return importlib.import_module(f"{alias}.{name}")
        if (alias, name) == ("airflow.version", "version"):
            return edition.release()
    raise AttributeError(f"Medusa's {alias} has no {name!r}")


class Alias(ModuleType):
    def __getattr__(self, name: str) -> Any:
        return attribute(self.__name__, name)

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing airflow.decorators.task_group must not replace the function of that name.
        if not (isinstance(value, Alias) and name in exports(self.__name__)):
            super().__setattr__(name, value)


class Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        if package != "airflow" or not rest or rest.partition(".")[0] in REAL_PACKAGES:
            return None
        if name in SOURCES:
            return ModuleSpec(name, self, origin="Medusa", is_package=True)  # type: ignore[arg-type]
        lacking = (
            "Medusa does not support this provider"
            if rest.rpartition(".")[0] == "providers"
            else "Medusa does not have it"
        )
        raise ModuleNotFoundError(f"No module named {name!r}: {lacking}", name=name)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return Alias(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        names = exports(module.__name__)
        vars(module).update(names, __all__=list(names))
        if module.__name__ == "airflow.sdk":
            edition.evidence.imports_sdk = True
