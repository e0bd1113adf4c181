"""Stands in for the `kubernetes` and `docker` libraries where they are missing. Only their data classes work."""

from __future__ import annotations

import importlib
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from medusa_runtime.pods import models

_SUBMODULES = "api client config dynamic errors exceptions models rest stream types utils watch".split()


class Mount(dict[str, Any]):
    """docker.types.Mount, which is the dict that Docker's API takes."""

    def __init__(
        self, target: str, source: str | None, type: str = "volume", read_only: bool = False, **options: Any
    ) -> None:
        super().__init__(Target=target, Source=source, Type=type, ReadOnly=read_only)
        size = options.pop("tmpfs_size", None)
        if size:
            self["TmpfsOptions"] = {"SizeBytes": size}
        self.update({name: value for name, value in options.items() if value})


class _Missing(type):
    """A client or a function. A file may import it, for tasks whose image has the library."""

    def __call__(cls, *arguments: Any, **options: Any) -> NoReturn:
        library = cls.__module__.partition(".")[0]
        raise ModuleNotFoundError(f"{cls.__name__} needs the {library} library; install it where this code runs")


class _Library(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name in _SUBMODULES and not self.__name__.endswith(f".{name}"):
            return importlib.import_module(f"{self.__name__}.{name}")
        if re.match(r"([A-Z][a-z]+)?V\d(?!.*Api$)", name):
            return models.model(name)
        if name == "Mount":
            return Mount
        members = {"__module__": self.__name__}
        is_error = name.endswith(("Error", "Exception", "NotFound"))
        return vars(self).setdefault(
            name, type(name, (Exception,), members) if is_error else _Missing(name, (), members)
        )


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        top = name.partition(".")[0]
        # A repository's folder of manifests or Dockerfiles imports as a package with no file.
        if top in ("kubernetes", "docker") and not getattr(sys.modules.get(top), "__file__", None):
            return ModuleSpec(name, self, origin="Medusa", is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Library(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in ("kubernetes.client", "kubernetes.client.models"):
            vars(module)["__all__"] = models.NAMES


def install() -> None:
    """Come after the usual finders, so that a real library wins."""
    sys.meta_path.append(_Finder())
