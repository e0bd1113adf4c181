"""Imports a DAG file, and finds its DAGs."""

from __future__ import annotations

import os
import re
import sys
import zlib
from types import CodeType, ModuleType
from typing import Any

from airflow.absent import callers, derived, lack, modules
from airflow.core import context, edition, scope, source, variable
from airflow.core.dag import DAG
from airflow.core.exceptions import AirflowDagDuplicatedIdException, DagNotFound
from airflow.core.operator import BaseOperator
from medusa.runtime import plain
from medusa.runtime.folder import Folder, imports_sdk


def _imports_sdk(code: CodeType) -> bool:
    """Look through the whole file, as the import may come late or sit in a function."""
    return imports_sdk(code) or any(_imports_sdk(each) for each in code.co_consts if isinstance(each, CodeType))


def _zipped_files(archive: str) -> list[str]:
    """Open a zipped DAG for imports, and give the files at its top that may define DAGs."""
    import zipfile

    sys.path.insert(1, archive)
    with zipfile.ZipFile(archive) as files:
        texts = {name: files.read(name).lower() for name in files.namelist() if re.fullmatch(r"[^/]+\.py", name)}
    return [name for name, text in sorted(texts.items()) if b"airflow" in text and re.search(b"dag|asset", text)]


def _execute(folder: Folder, file: str, may_share: bool) -> list[DAG]:
    path = source.path = os.path.normpath(os.path.join(folder.path, file))
    text = callers.read_source(path)
    code = compile(text, path, "exec", dont_inherit=True)
    if may_share and plain.is_plain(code):
        plain.note_start()
    elif derived.is_enabled():
        code = derived.compile_source(text, path)
    source.note_code(code)
    # The name must not hide a real module, and must be the same wherever the folder is.
    stem = re.sub(r"\W", "_", os.path.splitext(os.path.basename(file))[0])
    module = ModuleType(f"dag_file_{zlib.crc32(os.fsencode(file)):08x}_{stem}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    edition.evidence.file_globals = vars(module)
    edition.evidence.imports_sdk |= _imports_sdk(code)
    try:
        exec(code, vars(module))
    except NameError as error:
        if modules.starred:
            error.args = (f"{error}; it may be in {' or '.join(sorted(modules.starred))}, which is not installed",)
        raise
    return [value for value in vars(module).values() if issubclass(type(value), DAG)]


def load(folder: Folder, file: str, variables: dict[str, str | None], may_share: bool = False) -> dict[str, DAG]:
    folder.open_for_imports()
    files = [file]
    if file.endswith(".zip"):
        files = [f"{file}/{name}" for name in _zipped_files(os.path.join(folder.path, file))]
    with variable.importing(variables), lack.tolerating():
        named = [dag for each in files for dag in _execute(folder, each, may_share and each == file)]

    dags: dict[str, DAG] = {}
    for dag in sorted([*scope.registered, *named], key=lambda dag: dag._line):
        first = dags.setdefault(dag.dag_id, dag)
        if first is not dag:
            with source.blame(dag._line, ""):
                raise AirflowDagDuplicatedIdException(
                    f"the DAG id {dag.dag_id!r} is already used on line {first._line}"
                )
    for dag in dags.values():
        for task in dag.tasks:
            # A template field may have been assigned after its task was made.
            task.set_xcomargs_dependencies()
    return dags


def load_dag(folder: Folder, facts: dict[str, Any]) -> DAG:
    """Import a file again as it was when its run was pinned, and give the DAG that a flow.TaskContext names."""
    edition.evidence.pinned = facts["airflow_version"]
    context.parsing = context.AirflowParsingContext(facts["dag_id"], facts["task_id"] or None)
    folder.arrange(facts.get("loading") or {})
    dags = load(folder, facts["file"], facts.get("load_variables") or {})
    if facts["dag_id"] not in dags:
        raise DagNotFound(
            f"{facts['file']} gave no DAG {facts['dag_id']!r} this time; it must give the same DAGs everywhere"
        )
    return dags[facts["dag_id"]]


def load_task(folder: Folder, facts: dict[str, Any]) -> BaseOperator:
    return load_dag(folder, facts).get_task(facts["task_id"])
