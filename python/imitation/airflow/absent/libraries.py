"""With --defer-imports, a library that the repository imports and this interpreter lacks is a placeholder."""

from __future__ import annotations

import ast
import os
import re
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType

from airflow.absent import callers, derived, lack, modules
from airflow.services.configuration import conf

from medusa_runtime.files import source

# The modules that have been replaced, without those under them.
deferred: set[str] = set()


class Finder:
    """Comes last, and so sees only the imports that would fail."""

    def __init__(self, may_defer: Callable[[str, FrameType], bool]) -> None:
        self._may_defer = may_defer

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        parent, importer = sys.modules.get(name.rpartition(".")[0]), callers.caller()
        if not callers.is_repository(importer) or callers.has_fallback(importer):
            return None
        if isinstance(parent, modules.AbsentModule):
            return modules.spec(name, modules.lack_of(parent))
        # Several libraries can share a namespace, such as google. Any other installed package is whole.
        origin = getattr(parent, "__file__", None)
        if (origin and not source.in_repository(origin)) or name in getattr(sys, "stdlib_module_names", ()):
            return None
        if not self._may_defer(name, importer):
            return None
        if callers.has_fallback(importer, broad=True):
            lack.Library(name).warn(
                "this import gives a placeholder, and a handler that names no ImportError is skipped"
            )
        deferred.add(name)
        return modules.spec(name, lack.Library(name))


class _Sweeper:
    """Comes first, and takes the placeholders away before a real library is imported, which might adopt them."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> None:
        if path is None and not deferred.isdisjoint(sys.modules):
            for each in [each for each, module in sys.modules.items() if isinstance(module, modules.AbsentModule)]:
                if not each.startswith("airflow."):
                    del sys.modules[each]


def _install(may_defer: Callable[[str, FrameType], bool]) -> None:
    sys.meta_path[:] = [_Sweeper(), *sys.meta_path, Finder(may_defer)]
    derived.enable()


def defer_named(names: Collection[str]) -> None:
    """Repeat what the file's first import decided."""
    _install(lambda name, _: name in names)


def defer_any(python_files: Callable[[], Iterable[str]], requirements: Callable[[], str]) -> None:
    """Defer whatever is not the repository's own, going by its files and by the text of its lists of requirements."""

    def may_defer(name: str, importer: FrameType) -> bool:
        if folder := _misplaced(name, importer, python_files()):
            folder = os.path.relpath(folder, conf.get("core", "dags_folder"))
            raise ModuleNotFoundError(
                f"No module named {name!r}; it is in the repository, so name its folder: --import-path {folder}",
                name=name,
            )
        # The repository's own package would give way to a library of its name, which comes first on the path.
        parent = sys.modules.get(name.rpartition(".")[0])
        if any(map(source.in_repository, getattr(parent, "__path__", ()))):
            return bool(re.search(rf"(?mi)^([\w.]+-)*{name.partition('.')[0]}(?![\w.])", requirements()))
        return True

    _install(may_defer)


def _misplaced(name: str, importer: FrameType, files: Iterable[str]) -> str | None:
    """Give the folder from which the import would find a helper. A helper that only shares its name is none."""
    module, wanted = _imported(name, importer)
    stem = "/" + module.replace(".", "/")
    endings = (f"{stem}.py", f"{stem}/__init__.py", *(f"{stem}/{each}.py" for each in wanted))
    for file in (file for file in files if file.endswith(endings)):
        for ending in endings:
            if file.endswith(ending) and file != importer.f_code.co_filename:
                folder, is_nested = file.removesuffix(ending), ending.removesuffix("/__init__.py").count("/") > 1
                if is_nested or _fits(file, name, wanted, importer, folder):
                    return folder
    return None


def _imported(name: str, importer: FrameType) -> tuple[str, list[str]]:
    """Give the whole path that the current statement imports, and the names that it takes from there."""
    for node in callers.statements(importer):
        if isinstance(node, ast.ImportFrom) and node.module:
            return node.module, [alias.name for alias in node.names]
        if isinstance(node, ast.Import):
            return next((each.name for each in node.names if f"{each.name}.".startswith(f"{name}.")), name), []
    return name, []


def _fits(file: str, name: str, wanted: list[str], importer: FrameType, folder: str) -> bool:
    text = source.read(file).decode(errors="replace")
    if file.endswith(f"/{name}.py") and re.search(rf"^\s*(from|import) {name}\b", text, re.MULTILINE):
        return False  # It wraps the library of its name.
    if wanted and wanted != ["*"]:
        return all(re.search(rf"\b{each}\b", text) for each in wanted)
    if importer.f_code.co_filename.startswith(folder + "/"):
        return True
    return not wanted and all(re.search(rf"\b{each}\b", text) for each in callers.attributes_read(importer, name))
