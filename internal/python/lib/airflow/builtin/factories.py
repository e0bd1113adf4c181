"""@dag and @task_group: functions that build a DAG or a group each time they are called."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, NoReturn

from airflow.core.dag import DAG
from airflow.core.task_group import TaskGroup
from airflow.core.unsupported import refuse_mapping

__all__ = ["dag", "task_group"]


def dag(dag_id: Any = None, description: str | None = None, **arguments: Any) -> Any:
    """Make a function build a DAG. Its parameters become the DAG's params."""
    if callable(dag_id):
        return dag(**arguments)(dag_id)

    def decorate(function: Callable[..., Any]) -> Callable[..., DAG]:
        @functools.wraps(function)
        def build(*args: Any, **kwargs: Any) -> DAG:
            call = inspect.signature(function).bind(*args, **kwargs)
            call.apply_defaults()
            with DAG(dag_id or function.__name__, description, **arguments) as built:
                built.doc_md = built.doc_md or inspect.getdoc(function)
                for name, parameter in call.signature.parameters.items():
                    if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                        call.arguments[name] = built.param(name, call.arguments[name])
                function(*call.args, **call.kwargs)
            return built

        return build

    return decorate


class GroupFactory:
    def __init__(self, function: Callable[..., Any], arguments: dict[str, Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self._arguments = {
            "group_id": function.__name__,
            "tooltip": inspect.getdoc(function) or "",
            "add_suffix_on_collision": True,
            **arguments,
        }

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with TaskGroup(**self._arguments) as group:
            result = self.function(*args, **kwargs)
        return group if result is None else result

    def override(self, **arguments: Any) -> GroupFactory:
        return GroupFactory(self.function, {**self._arguments, **arguments})

    def expand(self, *args: Any, **kwargs: Any) -> NoReturn:
        refuse_mapping(f"expand or partial on the group {self._arguments['group_id']}")

    partial = expand_kwargs = expand


def task_group(python_callable: Any = None, **arguments: Any) -> Any:
    if callable(python_callable):
        return GroupFactory(python_callable, arguments)
    if python_callable is not None:
        arguments["group_id"] = python_callable
    return functools.partial(task_group, **arguments)
