"""Renders a task's templates for the scheduler."""

from __future__ import annotations

from typing import Any

from airflow.core import context, context_values, source, templating
from medusa.runtime import commands, dag_file
from medusa.runtime.folder import Folder
from medusa.runtime.values import jsonable


def render(request: dict[str, Any], folder: Folder) -> dict[str, Any]:
    task = dag_file.load_task(folder, request["context"])
    with source.blame(task._line, f"the task {task.task_id}"):
        context.current = context_values.build(task, request["context"])
        task.prepare_template()
        task.render_template_fields(context.current)
        return {
            "fields": {name: jsonable(getattr(task, name)) for name in templating.field_names(task)},
            "kind": commands.kind(task),
            "command": commands.rendered(task),
        }
