"""Renders a task's templates for the scheduler."""

from __future__ import annotations

import threading
from typing import Any

from airflow.core import context, masking, source, templating
from airflow.core.dag import DAG
from airflow.core.exceptions import AirflowSkipException
from medusa.runtime import commands, dag_file, kinds, preparation
from medusa.runtime.folder import Folder
from medusa.runtime.values import jsonable

_imported: dict[str, DAG] = {}


def _masked(value: Any) -> Any:
    """The fields are only for people to read."""
    if isinstance(value, dict):
        return {masking.mask(key): _masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_masked, value))
    return masking.mask(value) if isinstance(value, str) else value


def import_file(request: dict[str, Any], folder: Folder) -> bool:
    """Say whether a fork of this process would be as good as a new import, for any of the DAG's tasks."""
    _imported[request["context"]["dag_id"]] = dag_file.load_dag(folder, request["context"])
    return source.clocks <= {"days_ago"} and not context.parsing_was_asked and threading.active_count() == 1


def render(request: dict[str, Any], folder: Folder) -> dict[str, Any]:
    task = _imported[request["context"]["dag_id"]].get_task(request["context"]["task_id"])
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
