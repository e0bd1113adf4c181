"""Knows Airflow's classes by their names, as their modules differ from one release to the next."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Collection
from typing import Any

from medusa_runtime.interface import Task

# A subclass may change how its templates are rendered, because Python renders them in any case.
RENDERING = frozenset(
    """_do_render_template_fields _render_nested_template_fields get_template_env prepare_template render_template
    render_template_fields resolve_template_files""".split()
)
_EXECUTION = frozenset("execute on_kill post_execute pre_execute resume_execution".split())


def is_standard(cls: type) -> bool:
    return cls.__module__.startswith(("airflow.", "medusa."))


def standard_base(cls: type, names: Collection[str]) -> type | None:
    """Give the nearest of a class's ancestors that is Airflow's or Medusa's own and has one of the names."""
    return next((base for base in cls.__mro__ if base.__name__ in names and is_standard(base)), None)


def is_a(value: object, *names: str) -> bool:
    return standard_base(type(value), names) is not None


def is_unset(value: object) -> bool:
    """Say whether a value is Airflow's mark for an argument that was left out."""
    return is_a(value, "ArgNotSet")


def is_mapped(task: Task) -> bool:
    return is_a(task, "MappedOperator")


def operator_class(task: Task) -> type:
    found: type = task.operator_class if is_mapped(task) else type(task)
    return found


def argument(task: Task, name: str, attribute: str | None = None) -> Any:
    """Give an argument of a task, or None. A mapped task keeps those that it has no use for in a dict."""
    value = getattr(task, attribute or name, None)
    return task.partial_kwargs.get(name) if value is None and is_mapped(task) else value


@functools.cache
def overridden(cls: type, base: type) -> frozenset[str]:
    """Give the methods that take part in the base's work, and that the class has replaced."""
    own_classes = base.__mro__[: [each.__name__ for each in base.__mro__].index("BaseOperator")]
    methods = {name for each in own_classes for name, value in vars(each).items() if _is_code(name, value)}
    return frozenset(
        name
        for name in methods | _EXECUTION | RENDERING
        if inspect.getattr_static(cls, name, None) is not inspect.getattr_static(base, name, None)
    )


def _is_code(name: str, value: object) -> bool:
    return not name.startswith("__") and (callable(value) or hasattr(value, "__get__"))


def replaced(task: Task, base: type) -> frozenset[str]:
    """Give the methods of the base that a subclass, or the task itself, has replaced."""
    patched = vars(task).keys() & {*_EXECUTION, *RENDERING, "get_env", "poke"}
    return overridden(operator_class(task), base) | patched
