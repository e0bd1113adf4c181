"""Signs that code which cannot run would have shaped a DAG."""

from __future__ import annotations

from types import CodeType, FunctionType
from typing import Any

from airflow.absent import operators
from airflow.authoring.dag import DAG
from airflow.graph.edges import DependencyMixin


def holds_tasks(values: list[Any], file_globals: dict[str, Any]) -> bool:
    """Look for a DAG, a task or a file's globals, at any depth of lists, sets and dicts."""
    pending, seen = list(values), set()
    while pending:
        value = pending.pop()
        kind = type(value)
        if value is file_globals or issubclass(kind, (DAG, DependencyMixin)):
            return True
        if issubclass(kind, (dict, list, tuple, set, frozenset)) and id(value) not in seen:
            seen.add(id(value))
            pending += [*value, *value.values()] if issubclass(kind, dict) else value
    return False


def methods(cls: type) -> dict[str, FunctionType]:
    """Give the methods that a file has written for a class whose base is missing."""
    members = {name: member for base in reversed(cls.__mro__) for name, member in vars(base).items()}
    functions = {name: getattr(member, "__func__", member) for name, member in members.items()}
    return {name: function for name, function in functions.items() if type(function) is FunctionType}


def makes_tasks(code: CodeType) -> bool:
    """Say whether code names an operator, a DAG or a group, or passes a task_id."""
    if any(name in ("DAG", "TaskGroup") or operators.is_operator_name(name) for name in code.co_names):
        return True
    return any(
        makes_tasks(constant) if isinstance(constant, CodeType) else type(constant) is tuple and "task_id" in constant
        for constant in code.co_consts
    )
