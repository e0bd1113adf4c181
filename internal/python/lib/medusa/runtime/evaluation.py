"""The requests that end in a result: load, render, timetable and bundle."""

from __future__ import annotations

from typing import Any

from airflow.core import edition, source
from airflow.core.masking import mask
from medusa.runtime import dag_file, definition, inputs, limits, problems, rendering, schedule
from medusa.runtime.folder import Folder


def evaluate(request: dict[str, Any], channel_descriptor: int) -> dict[str, Any]:
    folder = Folder(request.get("folder", "/"))
    limits.dump_stack_on_death(channel_descriptor)
    try:
        with limits.memory(request["memory_bytes"]):
            operations = {"load": _load, "render": rendering.render, "timetable": schedule.ask, "bundle": _bundle}
            return {"value": operations[request["op"]](request, folder)}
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


def _bundle(request: dict[str, Any], folder: Folder) -> str:
    from medusa.runtime import bundle

    return bundle.as_base64()
