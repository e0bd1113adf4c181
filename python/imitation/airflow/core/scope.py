"""The `with` blocks that are open, which new tasks and groups join."""

from __future__ import annotations

import re
from collections.abc import Container
from typing import TYPE_CHECKING

from airflow.core.exceptions import AirflowException

if TYPE_CHECKING:
    from airflow.core.dag import DAG
    from airflow.core.task_group import TaskGroup

dags: list[DAG] = []
groups: list[TaskGroup] = []
# A DAG that was the subject of a `with` is found even if no global names it.
registered: list[DAG] = []

LONGEST_ID = 250
_ID = re.compile(r"[\w.-]+")
_SUFFIX = re.compile(r"__\d+$")


def place(dag: DAG | None, group: TaskGroup | None) -> tuple[DAG | None, TaskGroup | None]:
    """Give the DAG and the group for something new, from its arguments or else the open blocks."""
    if dag is None:
        dag = group.dag if group else dags[-1] if dags else groups[-1].dag if groups else None
    if group is None and dag is not None:
        if not hasattr(dag, "task_group"):
            raise TypeError(f"dag must be a DAG, not {dag!r}")
        group = groups[-1] if groups and groups[-1].dag is dag else dag.task_group
    return dag, group


def flag(value: object) -> bool:
    """Test an argument that shapes a DAG and is not stored, so no later check sees it. A placeholder refuses this."""
    return bool(value)


def check_id(value: object, name: str) -> None:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {value!r}")
    if len(value) > LONGEST_ID:
        raise AirflowException(f"the {name} {value[:40]!r}... has {len(value)} characters; the limit is {LONGEST_ID}")
    if not _ID.fullmatch(value):
        raise AirflowException(
            f"the {name} {value!r} may hold only alphanumeric characters, dashes, dots and underscores"
        )


def unused_label(label: str, group: TaskGroup, taken: Container[str]) -> str:
    """Give the label, or if its id is taken the next of label__1, label__2 and so on."""
    if group.child_id(label) not in taken:
        return label
    stem = _SUFFIX.sub("", label)
    return f"{stem}__{group.dag.highest_suffix.get(group.child_id(stem), 0) + 1}"


def record_suffix(node_id: str, dag: DAG) -> None:
    if match := _SUFFIX.search(node_id):
        stem = node_id[: match.start()]
        dag.highest_suffix[stem] = max(dag.highest_suffix.get(stem, 0), int(match.group()[2:]))
