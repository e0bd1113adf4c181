"""Gives the flow.Length of what a task or a group is expanded over."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from medusa_runtime.describe import classes
from medusa_runtime.interface import Task

Length = dict[str, Any]


def of_task(task: Task) -> Length | None:
    return _of_input(task._get_specified_expand_input()) if classes.is_mapped(task) else None


def of_group(group: Any) -> Length | None:
    if not classes.is_a(group, "MappedTaskGroup"):
        return None
    if mapped_group(group.parent_group):
        raise NotImplementedError(
            f"nested mapping is not supported, and the group {group.group_id} expands within an expanded group"
        )
    return _of_input(group._expand_input)


def mapped_group(group: Any) -> Any:
    """Give the group itself or the nearest around it that is mapped, or None."""
    while group is not None and not hasattr(group, "_expand_input"):
        group = group.parent_group
    return group


def _of_input(expand_input: Any) -> Length:
    """`expand` keeps a dict of arguments, and `expand_kwargs` one list or output."""
    given = expand_input.value
    lengths = [_of_source(each) for each in (given.values() if isinstance(given, Mapping) else [given])]
    return lengths[0] if len(lengths) == 1 else {"op": "product", "of": lengths}


def _of_source(given: Any) -> Length:
    if classes.is_a(given, "MappedArgument"):
        raise NotImplementedError(f"nested mapping is not supported, so nothing can expand over {given!r}")
    if classes.is_a(given, "MapXComArg"):
        return _of_source(given.arg)
    if classes.is_a(given, "ZipXComArg"):
        return {"op": "min" if classes.is_unset(given.fillvalue) else "max", "of": list(map(_of_source, given.args))}
    if classes.is_a(given, "ConcatXComArg"):
        return {"op": "sum", "of": list(map(_of_source, given.args))}
    if classes.is_a(given, "XComArg"):
        return {"op": "xcom", "task_id": given.operator.task_id}
    return {"op": "literal", "count": len(given)}
