"""A value that cannot be known. It can be passed around, and nothing can be learnt from it."""

from __future__ import annotations

import functools
import inspect
import re
import sys
from collections.abc import Callable, Collection
from typing import Any, NoReturn

from airflow.absent import callers, lack, operators, signs
from airflow.graph import scope

# How a placeholder shows within a text, such as that of a list which holds one.
SHOWN = re.compile(r"<placeholder for (\S+), from (\S+)>")
ASKED_FOR_TASKS = "asked for a DAG or its tasks"

_BUILDS_A_COLLECTION = ("BUILD_", "MAP_ADD", "SET_ADD", "STORE_SUBSCR")
_MAKES_TASKS = re.compile(r"(^|_)(dags?|tasks?|operator|sensor)(_|$)|(Dag|DAG|Task)s?([A-Z]|$)")
# A provider's hooks and notifiers, and their classes, are plain objects. Testing one tells nothing that is unknown.
_ALWAYS_TRUE = re.compile(r"^[\w.]+\.([A-Z]\w*(Hook|Notifier)|send_\w+_notification)(\(\))?$")
_PLACING = ("dag", "dag_id", "task_group", "task_id")


def speaks_of_tasks(function: str, options: Collection[str]) -> bool:
    is_class = operators.is_operator_name(function)
    return is_class or bool(_MAKES_TASKS.search(function)) or any(option in options for option in _PLACING)


def make(missing: lack.Lack, path: str) -> Placeholder:
    placeholder: Placeholder = object.__new__(_named_class(missing.name))
    vars(placeholder).update(_lack=missing, _path=path)
    return placeholder


def named(missing: lack.Lack, path: str) -> Any:
    """Give what stands for a module's attribute, which its name may show to be a class of a known kind."""
    name = path.rpartition(".")[2]
    if name.isidentifier() and name[0].isupper():
        if operators.is_operator_name(name) and not isinstance(missing, lack.Feature):
            return operators.operator_class(missing, path, make)
        if name.endswith(("Error", "Exception", "Warning")) and not isinstance(missing, lack.Feature):
            return _exception_class(path)
    return make(missing, path)


@functools.cache
def _named_class(name: str) -> type[Placeholder]:
    """Python's own errors give only the name of a value's type."""
    return type(f"placeholder for {name}", (Placeholder,), {})


@functools.cache
def _exception_class(path: str) -> type[Exception]:
    module, _, name = path.rpartition(".")
    return type(name, (Warning if name.endswith("Warning") else Exception,), {"__module__": module})


class Placeholder:
    _lack: lack.Lack
    _path: str

    def __repr__(self) -> str:
        return f"<placeholder for {self._path}, from {self._lack.name}>"

    def _refuse(self, use: str) -> NoReturn:
        self._lack.refuse(self._path, use)

    def _derive(self, suffix: str) -> Placeholder:
        if not lack.importing:
            self._refuse("used")
        return make(self._lack, self._path + suffix)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """isinstance asks for this before it answers no."""
        frame = sys._getframe(1)
        while frame.f_back and frame.f_code.co_name == "__instancecheck__":
            frame = frame.f_back
        if lack.importing and callers.is_repository(frame):
            self._refuse("asked for its class")
        return type(self)

    def __getattr__(self, name: str) -> Any:
        self._lack.on_attribute(f"{self._path}.{name}")
        if name in vars(self).get("_methods", ()) and lack.importing and callers.is_repository(callers.caller()):
            self._lack.warn(f"the method {name} of a subclass of {self._path.removesuffix('()')} does not run")
        if name in ("__name__", "__qualname__"):
            own = self._path.rpartition(".")[2]
            # The names of Airflow's classes are known. A library's may be an alias.
            is_known = isinstance(self._lack, lack.Feature) and own.isidentifier()
            return own if is_known or callers.is_inspector(callers.caller()) else self._derive(f".{name}")
        if name.startswith("__") or callers.is_inspector(callers.caller()):
            raise AttributeError(f"{self!r} has no attribute {name!r}")
        return named(self._lack, f"{self._path}.{name}")

    def __getitem__(self, key: object) -> Placeholder:
        return self._derive("[]")

    def __setitem__(self, key: object, value: object) -> None:
        self._derive("[]")

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        owner, _, name = self._path.rpartition(".")
        if "task_id" in options and not isinstance(self._lack, lack.Feature):
            if name.isidentifier() and name[0].isupper():
                return operators.operator_class(self._lack, self._path, make)(*arguments, **options)
            if name == "partial":
                return operators.operator_class(self._lack, owner, make).partial(*arguments, **options)
        result = self._derive("()")
        if self._may_make_tasks(name, [*arguments, *options.values()], options):
            self._refuse(ASKED_FOR_TASKS)
        self._lack.on_call(self._path)
        if len(arguments) == 1 and not options and inspect.isfunction(arguments[0]):
            # As a decorator's result, it gives a task the function's name and signature.
            functools.update_wrapper(result, arguments[0], updated=())
        return result

    def _may_make_tasks(self, name: str, values: list[Any], options: dict[str, Any]) -> bool:
        frame = callers.caller()
        if signs.holds_tasks(values, frame.f_globals):
            return True
        if "__wrapped__" in vars(self):
            return bool(scope.dags)
        if isinstance(self._lack, lack.Library):
            return speaks_of_tasks(name, options)
        return "task_id" in options

    def __mro_entries__(self, bases: object) -> tuple[type, ...]:
        return (_base_class(self._lack, self._path),)

    def __enter__(self) -> Placeholder:
        return self._derive("")

    def __exit__(self, *error: object) -> None:
        return None

    def __copy__(self) -> Placeholder:
        return self

    def __deepcopy__(self, memo: object) -> Placeholder:
        return self

    def __bool__(self) -> bool:
        # Our own code asks whether an argument was given. What it then stores is checked afterwards.
        frame = callers.caller()
        if lack.importing and isinstance(self._lack, lack.Provider) and _ALWAYS_TRUE.search(self._path):
            return True
        return (callers.is_inspector(frame) and frame.f_code is not scope.flag.__code__) or self._refuse("tested")

    def __eq__(self, other: object) -> bool:
        return self is other if callers.is_inspector(callers.caller()) else self._refuse("compared")

    def __hash__(self) -> int:
        frame = callers.caller()
        if not callers.is_inspector(frame):
            if not callers.instruction(frame).startswith(_BUILDS_A_COLLECTION):
                self._refuse("looked up")
            self._lack.warn(f"no lookup finds the key {self._path}")
        return id(self)

    def __str__(self) -> str:
        return repr(self) if callers.module_of(callers.caller()) == "logging" else self._refuse("used as text")


def _refusing(use: str) -> Callable[..., NoReturn]:
    def refuse(self: Placeholder, *_: object) -> NoReturn:
        self._refuse(use)

    return refuse


for _use, _methods in {
    "compared": "lt le gt ge contains instancecheck subclasscheck",
    "used as text": "format bytes fspath",
    "used as a number": "int float complex index round",
    "iterated": "iter next reversed len",
    "used as a task": "lshift rshift rlshift rrshift",
}.items():
    for _method in _methods.split():
        setattr(Placeholder, f"__{_method}__", _refusing(_use))
for _method in "add sub mul truediv floordiv mod pow and or xor".split():
    for _spelling in (f"__{_method}__", f"__r{_method}__"):
        setattr(Placeholder, _spelling, lambda self, _: self._derive(""))
for _method in ("neg", "invert"):
    setattr(Placeholder, f"__{_method}__", lambda self: self._derive(""))


@functools.cache
def _base_class(missing: lack.Lack, path: str) -> type:
    """Give a base for a file's own class. Without the real base, nothing is known of that class's instances."""
    module, _, name = path.rpartition(".")
    if not isinstance(missing, lack.Feature) and operators.is_operator_module(module):
        return operators.operator_class(missing, path, make)

    def new(cls: type, /, *arguments: Any, **options: Any) -> Any:
        instance, methods = make(missing, path)(*arguments, **options), signs.methods(cls)
        if issubclass(type(instance), Placeholder):
            # The real base might call any of them.
            if any(signs.makes_tasks(method.__code__) for method in methods.values()):
                missing.refuse(path, ASKED_FOR_TASKS)
            if "__init__" in methods:
                missing.warn(f"the method __init__ of a subclass of {path} does not run")
            vars(instance)["_methods"] = methods
        return instance

    def same(cls: type, /, *arguments: Any, **options: Any) -> type:
        return cls

    return type(name, (), {"__new__": new, "__init_subclass__": same, "__class_getitem__": same})
