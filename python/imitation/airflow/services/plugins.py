"""Plug-ins: their macros, and the operators and hooks that Airflow 1.10 let them add to its own packages."""

from __future__ import annotations

import contextlib
import fnmatch
import functools
import importlib
import os
import re
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, ClassVar, NamedTuple

from airflow.basics.exceptions import UnsupportedFeature
from airflow.services.configuration import chosen

from medusa_runtime.files import edition
from medusa_runtime.link import host

__all__ = ["AirflowPlugin"]

_OFFERED = ("hooks", "macros", "operators", "sensors")
# A timetable needs no registering here, as it is found through its DAG.
_HONOURED = (*_OFFERED, "name", "timetables")
IGNORE_FILE = ".airflowignore"

folders: list[str] = []
_defined: list[type[AirflowPlugin]] = []
_unimported: list[_Unimported] = []


class _Unimported(NamedTuple):
    """A plug-in's file that needs a missing library, such as Flask, which real Airflow brings with it."""

    file: str
    text: str
    error: ImportError

    def may_offer(self, kind: str, name: str) -> bool:
        assigns_kind = re.search(rf"\b{kind}\s*[=:,]", self.text)
        has_name = re.search(rf"\b{re.escape(name)}\b", self.text)
        return bool(assigns_kind and has_name)


class AirflowPlugin:
    name: ClassVar[str | None] = None
    macros: ClassVar[Sequence[Any]] = ()

    def __init_subclass__(cls, **arguments: Any) -> None:
        super().__init_subclass__(**arguments)
        _defined.append(cls)
        for part, value in vars(cls).items():
            if part.startswith("_") or part in _HONOURED:
                continue
            if part == "on_load" or _is_list(value):
                host.transport.note("unsupported", f"{part} of the plug-in {cls.name}")


def _is_list(value: object) -> bool:
    return isinstance(value, (list, tuple)) and len(value) > 0


def walk(folder: str) -> Iterator[tuple[str, list[str]]]:
    """Give each folder with its Python files, but for those that an .airflowignore leaves out."""
    rules: list[tuple[str, str]] = []
    for parent, children, names in os.walk(folder, followlinks=True):
        if IGNORE_FILE in names:
            with open(os.path.join(parent, IGNORE_FILE), encoding="utf-8", errors="replace") as file:
                patterns = [line.partition("#")[0].strip() for line in file]
            rules += [(os.path.join(parent, ""), pattern) for pattern in patterns if pattern]
        children[:] = [name for name in sorted(children) if not _is_ignored(os.path.join(parent, name), folder, rules)]
        paths = [os.path.join(parent, name) for name in sorted(names) if name.endswith(".py")]
        yield parent, [path for path in paths if not _is_ignored(path, folder, rules)]


def _is_ignored(path: str, top: str, rules: list[tuple[str, str]]) -> bool:
    """A rule is a pattern, with the folder of the file that has it."""
    is_ignored = False
    for folder, pattern in (rule for rule in rules if path.startswith(rule[0])):
        syntax = chosen(("core", "dag_ignore_file_syntax")) or ("regexp" if edition.major() == 2 else "glob")
        if syntax == "regexp":
            with contextlib.suppress(re.error):  # Airflow passes over such a pattern too.
                is_ignored = is_ignored or re.search(pattern, os.path.relpath(path, top)) is not None
        elif _matches_glob(path.removeprefix(folder), pattern.removeprefix("!").rstrip("/")):
            is_ignored = not pattern.startswith("!")
    return is_ignored


def _matches_glob(path: str, pattern: str) -> bool:
    if "/" not in pattern:
        return fnmatch.fnmatchcase(os.path.basename(path), pattern)
    return any(fnmatch.fnmatchcase(path, each) for each in (pattern.lstrip("/"), pattern.removeprefix("**/")))


@functools.cache
def _import_all() -> None:
    """Unlike Airflow, import only the files that define a plug-in, and only when something is asked of one."""
    for folder in folders:
        for _, paths in walk(folder):
            for path in paths:
                with open(path, encoding="utf-8", errors="replace") as file:
                    text = file.read()
                if "AirflowPlugin" in text:
                    _try_import(folder, os.path.relpath(path, folder), text)


def _try_import(folder: str, file: str, text: str) -> None:
    """As in Airflow, a file that lacks a library does not keep the other plug-ins from working."""
    try:
        _import(folder, file.removesuffix(".py").split(os.sep))
    except ImportError as error:
        _unimported.append(_Unimported(file, text, error))


def _refuse_if_unimported(kind: str, name: str) -> None:
    """Fail if a name that no plug-in offers may be in a file that could not be imported.

    DAG files try imports from Airflow's other packages to tell its versions apart, so there the file must have the name.
    """
    if kind not in _OFFERED:
        return
    naming = [each for each in _unimported if each.may_offer(kind, name)]
    suspects = naming or (_unimported if kind == "macros" else [])
    if suspects:
        raise UnsupportedFeature(
            f"{kind}.{name} while the plug-in {suspects[0].file} cannot be imported ({suspects[0].error})",
            "install that library or Airflow, or move the parts that need it to a plug-in of their own",
        )


def _import(folder: str, parts: list[str]) -> None:
    parts = parts[:-1] if parts[-1] == "__init__" else parts
    if parts:
        importlib.import_module(".".join(parts))
    else:
        import runpy

        runpy.run_path(os.path.join(folder, "__init__.py"))


def _offered(kind: str) -> dict[str | None, dict[str, Any]]:
    if kind not in _OFFERED:
        return {}
    _import_all()
    return {plugin.name: {each.__name__: each for each in getattr(plugin, kind, ())} for plugin in _defined}


def _as_module(name: str, members: dict[str, Any]) -> ModuleType:
    module = ModuleType(name)
    vars(module).update(members)
    return module


def find_name(kind: str, name: str) -> Any:
    """Give what a plug-in adds to a package such as macros: a module of the plug-in's name, or one member."""
    offered = _offered(kind)
    if name in offered:
        return _as_module(f"airflow.{kind}.{name}", offered[name])
    found = next((members[name] for members in offered.values() if name in members), None)
    if found is None:
        _refuse_if_unimported(kind, name)
    return found


class _Loader:
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _as_module(spec.name, spec.loader_state)

    def exec_module(self, module: ModuleType) -> None:
        """There is nothing to run."""


def find_spec(module: str) -> ModuleSpec | None:
    kind, _, name = module.removeprefix("airflow.").partition(".")
    members = _offered(kind).get(name)
    if not members:
        _refuse_if_unimported(kind, name)
        return None
    return ModuleSpec(module, _Loader(), loader_state=members)  # type: ignore[arg-type]
