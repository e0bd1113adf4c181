"""The requests that end in a result: load, render and bundle."""

from __future__ import annotations

from typing import Any

from airflow.core import context, context_values, edition, source, templating
from airflow.core.masking import mask
from medusa.runtime import commands, dag_file, definition, inputs, limits, problems
from medusa.runtime.folder import Folder
from medusa.runtime.values import jsonable


def evaluate(request: dict[str, Any], channel_descriptor: int) -> dict[str, Any]:
    folder = Folder(request.get("folder", "/"))
    limits.dump_stack_on_death(channel_descriptor)
    try:
        with limits.memory(request["memory_bytes"]):
            return {"value": {"load": _load, "render": _render, "bundle": _bundle}[request["op"]](request, folder)}
    except BaseException as error:
        return {"problem": problems.describe(error, folder, request.get("file", ""))}


def _load(request: dict[str, Any], folder: Folder) -> dict[str, Any]:
    file, evidence = request["file"], edition.evidence
    evidence.folder, evidence.live = request["airflow_version"], request["live_version"]
    with inputs.watch(folder):
        dags = dag_file.load(folder, file, {})
        definitions = [definition.describe(dags[dag_id], folder, file) for dag_id in sorted(dags)]
    if dags and edition.major() != evidence.suggested() and not (evidence.declared() or evidence.folder):
        source.warn(
            f"the file's imports suggest Airflow {evidence.suggested()}, but its DAGs stay on Airflow {evidence.live} "
            "so that their dates do not move; to choose, set AIRFLOW_VERSION = 2 or 3 in the file"
        )
    warnings = sorted((line, mask(folder.shorten(text))) for text, line in source.warnings.items())
    return {
        "dags": definitions,
        "lines": {dag_id: dag._line for dag_id, dag in dags.items()},
        "warnings": [{"file": file, "line": line, "message": text} for line, text in warnings],
    }


def _render(request: dict[str, Any], folder: Folder) -> dict[str, Any]:
    task = dag_file.load_task(folder, request["context"])
    with source.blame(task._line, f"the task {task.task_id}"):
        context.current = context_values.build(task, request["context"])
        task.prepare_template()
        task.render_template_fields(context.current)
        return {
            "fields": {name: jsonable(getattr(task, name)) for name in templating.field_names(task)},
            "command": commands.rendered(task),
        }


def _bundle(request: dict[str, Any], folder: Folder) -> str:
    from medusa.runtime import bundle

    return bundle.as_base64()
