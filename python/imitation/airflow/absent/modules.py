"""A module that is missing: every name in it is a placeholder, and so is every module under it."""

from __future__ import annotations

from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from airflow.absent import callers, lack, placeholder

# The missing modules that `import *` was asked of, which explains a NameError.
starred: set[str] = set()


class AbsentModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        missing, path = lack_of(self), f"{self.__name__}.{name}"
        if name == "__all__":
            starred.add(self.__name__)
            return callers.unbound_names(callers.caller())
        missing.on_attribute(path)
        if name.startswith("__") and name != "__version__" or callers.is_inspector(callers.caller()):
            raise AttributeError(f"the module {self.__name__} is a placeholder, and has no {name!r}")
        if isinstance(missing, lack.Feature):
            missing.note(path)
        return placeholder.named(missing, path)

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        """A submodule that has been imported hides the function of its name."""
        return placeholder.make(lack_of(self), self.__name__)(*arguments, **options)

    def __mro_entries__(self, bases: object) -> tuple[type, ...]:
        """A name that a package lacks is taken for a missing module, until a file uses it as a class."""
        return placeholder.make(lack_of(self), self.__name__).__mro_entries__(bases)


class _Loader:
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return AbsentModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """There is nothing to run."""


def spec(name: str, missing: lack.Lack) -> ModuleSpec:
    return ModuleSpec(name, _Loader(), loader_state=missing, is_package=True)  # type: ignore[arg-type]


def lack_of(module: ModuleType) -> lack.Lack:
    missing: lack.Lack = vars(module)["__spec__"].loader_state
    return missing
