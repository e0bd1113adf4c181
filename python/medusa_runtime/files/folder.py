"""The DAG folder and its import paths: what is inside them, and how their modules are imported."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Collection, Iterator
from importlib import machinery
from types import CodeType, ModuleType
from typing import Any

from medusa_runtime.files import source
from medusa_runtime.interface import runtime
from medusa_runtime.link import host


class Folder:
    def __init__(self, path: str, loading: dict[str, Any]) -> None:
        """Take the import paths of a flow.Loading, which are relative to the folder."""
        self.path = os.path.normpath(path)
        self._loading = loading
        self.has_placeholders = bool(loading.get("placeholders") or loading.get("deferred"))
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

    def lies_under(self, path: str) -> bool:
        """Say whether a path is above the folder or its import paths. Resolving a path of theirs looks at each of those."""
        return any(root.startswith(_folder(path)) for root in self._roots)

    def places(self) -> dict[str, str]:
        """Give the absolute paths of the folder and of the import paths beside it, each with its path from the folder."""
        return {
            root[:-1]: os.path.relpath(root, base)
            for root, base in self._roots.items()
            if not root.startswith(f"{base}/") or root in self.prefixes
        }

    def neighbours(self) -> list[str]:
        """Give the import paths that lie beside the folder, such as ../include."""
        paths = {path for name in ("python_path", "import_paths", "packages") for path in self._loading.get(name, ())}
        return sorted(path for path in paths if path.startswith("../"))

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
        sys.dont_write_bytecode = True
        sys.path_hooks.insert(0, self._finder)
        for entry in [entry for entry in sys.path_importer_cache if self.holds(entry)]:
            del sys.path_importer_cache[entry]
        sys.path[1:1] = self._absolute("python_path")
        sys.path += [self.path, *self._absolute("import_paths")]
        packages = self._absolute("packages")
        if packages:
            self._offer_packages({os.path.basename(package) for package in [*packages, self.path]})
        plugin_folders = [path for path in self._absolute("import_paths") if os.path.basename(path) == "plugins"]
        source.in_repository = self.holds
        runtime().enter(self.path, plugin_folders)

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

    def ancestors(self) -> list[str]:
        """Give the folder and those above it in its repository. With no git, that is taken to be the folder above."""
        depth = _depth_in_commit(self.path)
        if depth is not None:
            return [os.path.realpath(os.path.join(self.path, *[".."] * level)) for level in range(depth + 1)]
        top = self.repository() or os.path.dirname(self.path)
        places = [self.path]
        while places[-1] != top:
            places.append(os.path.dirname(places[-1]))
        return places

    def files_around(self) -> Iterator[str]:
        """List the files of the whole repository if its top is known, else those of the import paths."""
        top = self.repository()
        for root in [top] if top else self._roots:
            yield from _files(root)


def _depth_in_commit(path: str) -> int | None:
    """Say how deep the folder lies in its repository, if confd has laid it out from a commit."""
    try:
        with open(os.path.join(path, ".medusa-commit"), encoding="utf-8") as marker:
            subfolder = json.load(marker).get("subfolder", "")
    except FileNotFoundError:
        return None
    return len([part for part in subfolder.split("/") if part not in ("", ".")])


def _files(root: str) -> Iterator[str]:
    for parent, folders, names in os.walk(root):
        is_environment = "pyvenv.cfg" in names or "conda-meta" in folders
        folders[:] = sorted(name for name in folders if not (is_environment or name.startswith((".", "node_modules"))))
        yield from (os.path.join(parent, name) for name in sorted(names))


def _folder(path: str) -> str:
    return os.path.join(os.path.normpath(path), "")


class _SourceLoader(machinery.SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Ignore bytecode, which misses an edit that keeps the size and falls within the same second."""
        return runtime().compile(self.get_data(self.path), self.path)


class _NotingFinder(machinery.FileFinder):
    """Notes the files that would satisfy an import, so that one which appears later is noticed."""

    def __init__(self, path: str, relative: str, only: Collection[str] = ()) -> None:
        extensions = (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES)
        super().__init__(path, extensions, (_SourceLoader, machinery.SOURCE_SUFFIXES))
        self._relative, self._only = relative, only

    def find_spec(self, fullname: str, target: ModuleType | None = None) -> machinery.ModuleSpec | None:
        # A name with a dot has come by way of a package that another entry of the path offers.
        if self._only and "." not in fullname and fullname not in self._only:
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
