"""With --defer-imports, a library that the repository imports and this interpreter lacks is a placeholder."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType

from airflow.absent import callers, lack, modules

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
        # Several libraries can share a namespace, such as google. Any other package is whole.
        if parent and (getattr(parent, "__file__", None) or any(map(callers.in_repository, path or ()))):
            return None
        if name in getattr(sys, "stdlib_module_names", ()) or not self._may_defer(name, importer):
            return None
        deferred.add(name)
        return modules.spec(name, lack.Library(name))


def defer_named(names: Iterable[str]) -> None:
    """Repeat what the file's first import decided."""
    sys.meta_path.append(Finder(lambda name, _: name in names))


def defer_any(python_files: Callable[[], Iterable[str]]) -> None:
    """Defer whatever is not among the repository's files, whose absolute paths the argument gives."""

    def may_defer(name: str, importer: FrameType) -> bool:
        if folder := _misplaced(name, importer, python_files()):
            raise ModuleNotFoundError(
                f"No module named {name!r}; it is in {folder}, so name that folder with --import-path", name=name
            )
        return True

    sys.meta_path.append(Finder(may_defer))


def _misplaced(name: str, importer: FrameType, files: Iterable[str]) -> str | None:
    """Give the folder from which the import would find a helper. A helper that only shares its name is none."""
    module, wanted = _imported(name, importer)
    stem = "/" + module.replace(".", "/")
    for file in files:
        for ending in (f"{stem}.py", f"{stem}/__init__.py", *(f"{stem}/{each}.py" for each in wanted)):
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
    text = callers.read_source(file).decode(errors="replace")
    if file.endswith(f"/{name}.py") and re.search(rf"^\s*(from|import) {name}\b", text, re.MULTILINE):
        return False  # It wraps the library of its name.
    if wanted and wanted != ["*"]:
        return all(re.search(rf"\b{each}\b", text) for each in wanted)
    return importer.f_code.co_filename.startswith(folder + "/")
