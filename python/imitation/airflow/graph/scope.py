"""The `with` blocks that are open, which new tasks and groups join."""

from __future__ import annotations

import re
from collections.abc import Container

from airflow.basics.protocols import DagLike, GroupLike

dags: list[DagLike] = []
groups: list[GroupLike] = []
# A DAG that was the subject of a `with` is found even if no global names it.
registered: list[DagLike] = []

_SUFFIX = re.compile(r"__\d+$")


def place(dag: DagLike | None, group: GroupLike | None) -> tuple[DagLike | None, GroupLike | None]:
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


def unused_label(label: str, group: GroupLike, taken: Container[str]) -> str:
    """Give the label, or if its id is taken the next of label__1, label__2 and so on."""
    if group.child_id(label) not in taken:
        return label
    stem = _SUFFIX.sub("", label)
    return f"{stem}__{group.dag.highest_suffix.get(group.child_id(stem), 0) + 1}"


def record_suffix(node_id: str, dag: DagLike) -> None:
    if match := _SUFFIX.search(node_id):
        stem = node_id[: match.start()]
        dag.highest_suffix[stem] = max(dag.highest_suffix.get(stem, 0), int(match.group()[2:]))
