"""The DAG folder: what is inside it, and how its modules are imported."""

from __future__ import annotations

import importlib
import os
import re
import sys
from importlib import machinery
from types import CodeType, ModuleType

from airflow.core import configuration, host


class Folder:
    def __init__(self, path: str) -> None:
        self.path = os.path.normpath(path)
        # A file that resolves its own path finds its neighbours under the second.
        self.prefixes = [os.path.join(root, "") for root in (self.path, os.path.realpath(path))]

    def relative(self, path: str) -> str | None:
        """Give a path from the top of the folder, or None if it is outside."""
        path = os.path.join(os.path.abspath(path), "")
        for prefix in self.prefixes:
            if path.startswith(prefix):
                return path[len(prefix) : -1] or "."
        return None

    def is_named_in(self, text: str) -> bool:
        """Tell the folder's own path from a longer name that merely holds it, such as dags-old."""
        return any(re.search(rf"{re.escape(prefix[:-1])}(?![\w.-])", text) for prefix in self.prefixes)

    def shorten(self, text: str) -> str:
        """Remove the folder's place, which differs from one commit and one machine to the next."""
        for prefix in sorted(self.prefixes, key=len, reverse=True):
            text = text.replace(prefix, "")
        return text

    def open_for_imports(self) -> None:
        """Put the folder last on the path, as Airflow does, so that it hides no library."""
        sys.dont_write_bytecode = True
        sys.path_hooks.insert(0, self._finder)
        for entry in [entry for entry in sys.path_importer_cache if entry.startswith(self.path)]:
            del sys.path_importer_cache[entry]
        sys.path.append(self.path)
        configuration.defaults["core", "dags_folder"] = self.path
        vars(importlib.import_module("airflow.settings"))["DAGS_FOLDER"] = self.path

    def _finder(self, path: str) -> machinery.FileFinder:
        relative = self.relative(path)
        if relative is None or path.endswith(".zip"):
            raise ImportError(path)
        return _NotingFinder(path, relative)


class _SourceLoader(machinery.SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Ignore bytecode, which misses an edit that keeps the size and falls within the same second."""
        return self.source_to_code(self.get_data(self.path), self.path)


class _NotingFinder(machinery.FileFinder):
    """Notes the files that would satisfy an import, so that one which appears later is noticed."""

    def __init__(self, path: str, relative: str) -> None:
        extensions = (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES)
        super().__init__(path, extensions, (_SourceLoader, machinery.SOURCE_SUFFIXES))
        self._relative = relative

    def find_spec(self, fullname: str, target: ModuleType | None = None) -> machinery.ModuleSpec | None:
        stem = os.path.normpath(os.path.join(self._relative, fullname.rpartition(".")[2]))
        host.transport.note("file", f"{stem}.py")
        host.transport.note("file", f"{stem}/__init__.py")
        spec = super().find_spec(fullname, target)
        if spec is None:
            host.transport.note("folder", stem)  # A package needs no __init__.py.
        return spec
