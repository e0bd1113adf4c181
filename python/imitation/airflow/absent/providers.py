"""Finds a provider's modules on the path, so that they run on our package whether or not Airflow is installed."""

from __future__ import annotations

from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from airflow.absent import callers, lack, modules, placeholder

from medusa_runtime.files import source
from medusa_runtime.files.providers import folders, package_of

# Set in a task's own process, which is where a provider is meant to be.
expected = False


def installed(name: str) -> ModuleSpec | None:
    return PathFinder.find_spec(name, folders(name.rpartition(".")[0]))


def find_spec(name: str) -> ModuleSpec:
    found = installed(name)
    if found:
        return found
    missing, importer = lack.Provider(package_of(name)), callers.caller()
    # A file's other tasks may have other images, so while it is imported a provider can be missing even here.
    if lack.importing and not callers.is_provider(importer) and callers.module_of(importer) != "importlib.util":
        if not (expected and callers.has_fallback(importer)):
            if callers.is_repository(importer) and callers.has_fallback(importer):
                source.warn(
                    f"{missing.name} is not installed, so this import's fallback is skipped here, but taken in a task "
                    "whose image lacks it too; give the same task ids either way, or import it with no fallback"
                )
            return modules.spec(name, missing)
    raise missing.when_run(name)


def find_name(module: str, name: str) -> Any:
    """Give the stand-in for a name that our own version of a provider's module lacks."""
    return placeholder.named(lack.Provider(package_of(module)), f"{module}.{name}")
