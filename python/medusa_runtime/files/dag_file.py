"""Imports a DAG file, and finds its DAGs."""

from __future__ import annotations

import os
import re
import sys
from types import ModuleType

from medusa_runtime.files import dagless, edition, observation, source
from medusa_runtime.files.folder import Folder
from medusa_runtime.interface import DAG, Facts, Task, runtime
from medusa_runtime.link import settings


def _zipped_files(archive: str) -> list[str]:
    """Open a zipped DAG for imports, and give the files at its top that may define DAGs."""
    import zipfile

    sys.path.insert(1, archive)
    with zipfile.ZipFile(archive) as files:
        texts = {name: files.read(name).lower() for name in files.namelist() if re.fullmatch(r"[^/]+\.py", name)}
    return [name for name, text in sorted(texts.items()) if b"airflow" in text and re.search(b"dag|asset", text)]


def _execute(folder: Folder, file: str) -> list[DAG]:
    path = source.path = os.path.normpath(os.path.join(folder.path, file))
    module = ModuleType(runtime().module_name(path, file))
    module.__file__ = path
    sys.modules[module.__name__] = module
    edition.evidence.file_globals = vars(module)
    return runtime().execute(module, source.read(path))


def _by_id(dags: list[DAG]) -> dict[str, DAG]:
    found: dict[str, DAG] = {}
    for dag in sorted(dags, key=source.line_of):
        first = found.setdefault(dag.dag_id, dag)
        if first is not dag:
            with source.blame(source.line_of(dag), ""):
                raise ValueError(f"the DAG id {dag.dag_id!r} is already used on line {source.line_of(first)}")
    return found


def load(
    folder: Folder, file: str, variables: dict[str, str | None], dag_id: str | None = None, task_id: str | None = None
) -> dict[str, DAG]:
    """Import a file of a folder that is open for imports. The ids say what it is imported for, if not for all."""
    files = [file]
    if file.endswith(".zip"):
        files = [f"{file}/{name}" for name in _zipped_files(os.path.join(folder.path, file))]
    with settings.importing(variables), runtime().importing(dag_id, task_id), observation.comparing_process():
        runtime().load_site()
        dags = _by_id([dag for each in files for dag in _execute(folder, each)])
        if files and not dags and dag_id is None:
            dagless.warn(source.read(source.path), edition.evidence.file_globals)
        return {name: dag for name, dag in dags.items() if _admit(dag, file)}


def _admit(dag: DAG, file: str) -> bool:
    with source.blame(source.line_of(dag), f"the DAG {dag.dag_id}"):
        return runtime().admit(dag, file)


def load_dag(folder: Folder, facts: Facts, task_id: str | None = None) -> DAG:
    """Import a file again as it was when its run was pinned, and give the DAG that a flow.TaskContext names."""
    edition.evidence.pinned = facts["airflow_version"]
    dags = load(folder, facts["file"], facts.get("load_variables") or {}, facts["dag_id"], task_id)
    if facts["dag_id"] not in dags:
        raise LookupError(
            f"{facts['file']} gave no DAG {facts['dag_id']!r} this time; it must give the same DAGs everywhere"
        )
    return dags[facts["dag_id"]]


def load_task(folder: Folder, facts: Facts) -> Task:
    return load_dag(folder, facts, facts["task_id"]).get_task(facts["task_id"])
