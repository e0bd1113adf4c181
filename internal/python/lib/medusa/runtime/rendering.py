"""Renders a task's templates for the scheduler."""

from __future__ import annotations

from typing import Any

from airflow.core import masking, source, templating
from airflow.core.exceptions import AirflowSkipException
from medusa.runtime import commands, dag_file, kinds, preparation
from medusa.runtime.folder import Folder
from medusa.runtime.values import jsonable


def _masked(value: Any) -> Any:
    """The fields are only for people to read."""
    if isinstance(value, dict):
        return {masking.mask(key): _masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_masked, value))
    return masking.mask(value) if isinstance(value, str) else value


def render(request: dict[str, Any], folder: Folder) -> dict[str, Any]:
    task = dag_file.load_task(folder, request["context"])
    with source.blame(task._line, f"the task {task.task_id}"):
        values = preparation.open_context(task, request["context"])
        try:
            task = preparation.render(values)
        except AirflowSkipException:
            # A function given to map() may skip its instance, which only a Python attempt can report.
            return {"fields": {}, "kind": "python"}
        kind = kinds.kind(task)
        return {
            "fields": {name: _masked(jsonable(getattr(task, name))) for name in templating.field_names(task)},
            "kind": kind,
            "command": commands.rendered(task) if kind in ("shell", "container") else None,
            "condition": kinds.condition(task, values),
            "map_label": "" if kind == "python" else preparation.map_label(values),
        }
