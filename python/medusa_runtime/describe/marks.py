"""What the `medusa` package notes on a task: its Upstreams, and whether it is a stream."""

from __future__ import annotations

from medusa_runtime.describe import classes, mapping
from medusa_runtime.files import source
from medusa_runtime.interface import Task

_LINKS, _STREAMING = "_medusa_links", "_medusa_streaming"

# The Upstreams of the DAG file that lead to no task yet, with their lines.
unlinked: dict[object, int] = {}


def add_link(task: Task, dag_id: str, task_id: str | None, match: str) -> None:
    task.__dict__[_LINKS] = {*vars(task).get(_LINKS, ()), (dag_id, task_id or "", match)}


def links(task: Task) -> list[dict[str, str]]:
    """Give the task's flow.Links."""
    return [
        {"dag_id": dag_id, **({"task_id": task_id} if task_id else {}), "match": match}
        for dag_id, task_id, match in sorted(vars(task).get(_LINKS, ()))
    ]


def warn_of_unlinked() -> None:
    for upstream, line in unlinked.items():
        source.warn(f"{upstream!r} leads to no task, so nothing waits for it; write {upstream!r} >> task", line)


def make_streaming(task: Task) -> None:
    task.__dict__[_STREAMING] = True


def is_streaming(task: Task) -> bool:
    return _STREAMING in vars(task)


def has_instances(task: Task) -> bool:
    return classes.is_mapped(task) or mapping.mapped_group(task.task_group) is not None
