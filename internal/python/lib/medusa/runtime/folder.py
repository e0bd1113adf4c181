"""The DAG folder and its import paths: what is inside them, and how their modules are imported."""

from __future__ import annotations

import importlib
import os
import re
import sys
from collections.abc import Collection, Iterator
from importlib import machinery
from types import CodeType, ModuleType
from typing import Any

from airflow.absent import callers, derived
from airflow.core import configuration, edition, host, plugins, source
from medusa.runtime import submodules


class Folder:
    def __init__(self, path: str) -> None:
        self.path = os.path.normpath(path)
        self._is_open = False
        self.arrange({})

    def arrange(self, loading: dict[str, Any]) -> None:
        """Take the import paths of a flow.Loading, which are relative to the folder."""
        self._loading = loading
        paths = [".", *loading.get("python_path", ()), *loading.get("import_paths", ()), *loading.get("packages", ())]
        # A file that resolves its own path finds its neighbours under the second.
        bases = (self.path, os.path.realpath(self.path))
        self._roots = {_folder(os.path.join(base, path)): base for base in bases for path in paths}
        self.prefixes = [_folder(base) for base in bases]

    def relative(self, path: str) -> str | None:
        """Give a path from the top of the folder, or None if it is neither in that nor in an import path."""
        path = _folder(os.path.abspath(path))
        for root, base in self._roots.items():
            if path.startswith(root):
                return path[len(root) : -1] or "." if root in self.prefixes else os.path.relpath(path, base)
        return None

    def holds(self, path: str) -> bool:
        return os.path.isabs(path) and self.relative(path) is not None and "/site-packages" not in path

    def is_named_in(self, text: str) -> bool:
        """Tell the folder's own path from a longer name that merely holds it, such as dags-old."""
        return any(re.search(rf"{re.escape(root[:-1])}(?![\w.-])", text) for root in self._roots if root[:-1] in text)

    def shorten(self, text: str) -> str:
        """Remove the folder's place, which differs from one commit and one machine to the next."""
        for root in sorted(self._roots, key=len, reverse=True):
            if root in text:
                text = text.replace(root, "" if root in self.prefixes else f"{self.relative(root)}/")
        return text

    def _absolute(self, name: str) -> list[str]:
        return [os.path.normpath(os.path.join(self.path, path)) for path in self._loading.get(name, ())]

    def open_for_imports(self) -> None:
        """Put the folder and its import paths last on the path, as Airflow does, so that they hide no library."""
        if self._is_open:
            return
        self._is_open = sys.dont_write_bytecode = True
        submodules.offer()
        callers.in_repository = self.holds
        sys.path_hooks.insert(0, self._finder)
        for entry in [entry for entry in sys.path_importer_cache if self.holds(entry)]:
            del sys.path_importer_cache[entry]
        sys.path[1:1] = self._absolute("python_path")
        sys.path += [self.path, *self._absolute("import_paths")]
        if packages := self._absolute("packages"):
            self._offer_packages({os.path.basename(package) for package in [*packages, self.path]})
        plugins.folders[:] = [path for path in self._absolute("import_paths") if os.path.basename(path) == "plugins"]
        settings = vars(importlib.import_module("airflow.settings"))
        for name, paths in (("dags_folder", [self.path]), ("plugins_folder", plugins.folders or ["plugins"])):
            settings[name.upper()] = configuration.defaults["core", name] = os.path.join(self.path, paths[0])

    def _offer_packages(self, names: set[str]) -> None:
        """Open the folder above for these alone, as nothing else there is kept with a run's code."""
        above = os.path.dirname(self.path)
        if above not in sys.path:
            sys.path.append(above)
        if not self.holds(above):
            sys.path_importer_cache[above] = _NotingFinder(above, "..", names)

    def _finder(self, path: str) -> machinery.FileFinder:
        relative = self.relative(path)
        if relative is None or ".zip/" in _folder(path) and not os.path.isdir(path):
            raise ImportError(path)
        return _NotingFinder(path, relative)

    def repository(self) -> str | None:
        """Give the top of the git working tree that holds the folder."""
        top = self.path
        while not os.path.lexists(os.path.join(top, ".git")) and top != "/":
            top = os.path.dirname(top)
        return None if top == "/" else top

    def files_around(self) -> Iterator[str]:
        """List the files of the whole repository if its top is known, else those of the import paths."""
        top = self.repository()
        for root in [top] if top else self._roots:
            yield from _files(root)


def _files(root: str) -> Iterator[str]:
    for parent, folders, names in os.walk(root):
        is_environment = "pyvenv.cfg" in names or "conda-meta" in folders
        folders[:] = sorted(name for name in folders if not (is_environment or name.startswith((".", "node_modules"))))
        yield from (os.path.join(parent, name) for name in sorted(names))


def _folder(path: str) -> str:
    return os.path.join(os.path.normpath(path), "")


def imports_sdk(code: CodeType) -> bool:
    return any(name == "airflow.sdk" or name.startswith("airflow.sdk.") for name in code.co_names)


class _SourceLoader(machinery.SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Ignore bytecode, which misses an edit that keeps the size and falls within the same second."""
        code = derived.compile_source(self.get_data(self.path), self.path)
        source.note_code(code)
        # If a provider has imported the SDK already, this module's import of it would pass unseen.
        edition.evidence.imports_sdk |= "airflow.sdk" in sys.modules and imports_sdk(code)
        return code


class _NotingFinder(machinery.FileFinder):
    """Notes the files that would satisfy an import, so that one which appears later is noticed."""

    def __init__(self, path: str, relative: str, only: Collection[str] = ()) -> None:
        extensions = (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES)
        super().__init__(path, extensions, (_SourceLoader, machinery.SOURCE_SUFFIXES))
        self._relative, self._only = relative, only

    def find_spec(self, fullname: str, target: ModuleType | None = None) -> machinery.ModuleSpec | None:
        if self._only and fullname not in self._only:
            return None
        stem = os.path.normpath(os.path.join(self._relative, fullname.rpartition(".")[2]))
        host.transport.note("file", f"{stem}.py")
        host.transport.note("file", f"{stem}/__init__.py")
        spec = super().find_spec(fullname, target)
        is_bare = spec and not spec.loader and "." not in fullname
        if is_bare and not any(file.endswith((".py", ".so")) for file in _files(os.path.join(self.path, fullname))):
            spec = None  # A folder of data, such as docker or dbt, must not pass for the library of its name.
        if spec is None:
            host.transport.note("folder", stem)  # A package needs no __init__.py.
        return spec
