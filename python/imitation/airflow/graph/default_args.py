"""Fills an operator's arguments from default_args, at every level of its class hierarchy."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from airflow.basics.exceptions import AirflowException
from airflow.graph import scope

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def checked(default_args: Mapping[str, Any] | None) -> dict[str, Any]:
    if default_args is not None and not isinstance(default_args, Mapping):
        raise TypeError(f"default_args must be a mapping, not {default_args!r}")
    return dict(default_args or {})


def in_force(arguments: dict[str, Any]) -> dict[str, Any]:
    dag, group = scope.place(arguments.get("dag"), arguments.get("task_group"))
    layers = (
        dag.default_args if dag else {},
        group.default_args if group else {},
        checked(arguments.get("default_args")),
    )
    return {name: value for layer in layers for name, value in layer.items()}


def with_defaults(init: Callable[..., None], also: Iterable[str] = ()) -> Callable[..., None]:
    """Wrap an __init__, so that default_args supplies the arguments that it names, and those in `also`."""
    parameters = list(inspect.signature(init).parameters.values())[1:]
    named = [parameter for parameter in parameters if parameter.kind not in _VARIADIC]
    accepted = frozenset([*(parameter.name for parameter in named), *also])
    required = [parameter.name for parameter in named if parameter.default is parameter.empty]

    @functools.wraps(init)
    def initialise(self: Any, *positional: Any, **arguments: Any) -> None:
        if positional:
            raise AirflowException(f"{type(self).__name__} takes keyword arguments only")
        outermost = "_defaults" not in vars(self)
        # A subclass may choose the DAG or add defaults on its way to the base class.
        self._defaults = defaults = {**vars(self).get("_defaults", {}), **in_force(arguments)}
        for name in accepted.intersection(defaults):
            arguments.setdefault(name, defaults[name])
        if missing := [name for name in required if name not in arguments]:
            raise TypeError(f"{type(self).__name__} is missing the keyword argument {', '.join(map(repr, missing))}")
        init(self, **arguments)
        if outermost:
            self.set_xcomargs_dependencies()

    vars(initialise).update(applies_defaults=True, argument_names=accepted)
    return initialise
