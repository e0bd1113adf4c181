"""The requests that end in a result: load, render, timetable and bundle."""

from __future__ import annotations

import functools
import os
import re
from typing import Any

from airflow.absent import callers, libraries
from airflow.core import assumed, edition, source
from airflow.core.dag import DAG
from airflow.core.masking import mask
from medusa.runtime import dag_file, definition, inputs, limits, problems, rendering, schedule, stored, survey
from medusa.runtime.folder import Folder


class Evaluator:
    """Serves a process's requests. Any after the first differs from it only in its file or its task instance."""

    def __init__(self, first: dict[str, Any], channel_descriptor: int) -> None:
        self._folder, self._is_prepared = Folder(first.get("folder", "/")), False
        limits.dump_stack_on_death(channel_descriptor)

    def evaluate(self, request: dict[str, Any]) -> dict[str, Any]:
        operations = {
            "load": _load,
            "import": rendering.import_file,
            "render": rendering.render,
            "timetable": schedule.ask,
            "bundle": _bundle,
        }
        try:
            with limits.memory(request["memory_bytes"]):
                if not self._is_prepared:
                    _prepare(request, self._folder)
                    self._is_prepared = True
                value = operations[request["op"]](request, self._folder)
                if request["op"] == "render":
                    stored.check_texts(value)
                return {"value": value}
        except BaseException as error:
            return {"problem": problems.describe(error, self._folder, request.get("file", ""))}


def _defer_imports(folder: Folder) -> None:
    @functools.cache
    def files(pattern: str) -> list[str]:
        with inputs.unwatched():
            return list(filter(re.compile(pattern).search, folder.files_around()))

    def requirements() -> str:
        with inputs.unwatched():
            paths = filter(os.path.isfile, files(r"/requirements[^/]*\.txt$"))
            return "\n".join(callers.read_source(path).decode(errors="replace") for path in paths)

    libraries.defer_any(lambda: files(r"\.py$"), requirements)


def _prepare(request: dict[str, Any], folder: Folder) -> None:
    loading = request.get("context", request).get("loading") or {}
    folder.arrange(loading)
    if request.get("defer_imports"):
        _defer_imports(folder)
    elif loading.get("deferred"):
        libraries.defer_named(loading["deferred"])
    if request.get("assume"):
        assumed.enable(request["assume"], [folder.path, folder.repository() or folder.path])


def _describe(dag: DAG, folder: Folder, file: str) -> dict[str, Any]:
    stored.check_arguments(dag)
    described = definition.describe(dag, folder, file)
    stored.check_definition(dag, described)
    return described


def _load(request: dict[str, Any], folder: Folder) -> dict[str, Any]:
    file, evidence = request["file"], edition.evidence
    evidence.folder, evidence.live = request["airflow_version"], request["live_version"]
    dags: dict[str, DAG] = {}
    try:
        with inputs.watch(folder):
            dags = dag_file.load(folder, file, {}, may_share=not (request.get("survey") or request.get("assume")))
            definitions = [_describe(dags[dag_id], folder, file) for dag_id in sorted(dags)]
    finally:
        if request.get("survey"):
            survey.take(folder, dags.values())
    if dags and edition.major() != evidence.suggested() and not (evidence.declared() or evidence.folder):
        source.warn(
            f"the file's imports suggest Airflow {evidence.suggested()}, but its DAGs stay on Airflow {evidence.live} "
            "so that their dates do not move; to choose, set AIRFLOW_VERSION = 2 or 3 in the file"
        )
    warnings = sorted((line, mask(folder.shorten(text))) for text, line in source.warnings.items())
    return {
        "dags": definitions,
        "deferred": sorted(libraries.deferred),
        "lines": {dag_id: dag._line for dag_id, dag in dags.items()},
        "warnings": [{"file": file, "line": line, "message": text} for line, text in warnings],
    }


def _bundle(request: dict[str, Any], folder: Folder) -> str:
    from medusa.runtime import bundle

    return bundle.as_base64()
