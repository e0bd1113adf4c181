"""Imports a DAG file, and finds its DAGs."""

from __future__ import annotations

import os
import re
import sys
import zlib
from types import CodeType, ModuleType
from typing import Any

from airflow.core import context, edition, scope, source, variable
from airflow.core.dag import DAG
from airflow.core.exceptions import AirflowDagDuplicatedIdException, DagNotFound
from airflow.core.operator import BaseOperator
from medusa.runtime.folder import Folder


def _imports_sdk(code: CodeType) -> bool:
    """Look through the whole file, as the import may come late or sit in a function."""
    return any(name == "airflow.sdk" or name.startswith("airflow.sdk.") for name in code.co_names) or any(
        _imports_sdk(constant) for constant in code.co_consts if isinstance(constant, CodeType)
    )


def load(folder: Folder, file: str, variables: dict[str, str | None]) -> dict[str, DAG]:
    path = source.path = os.path.join(folder.path, file)
    folder.open_for_imports()
    with open(path, "rb") as text:
        code = compile(text.read(), path, "exec", dont_inherit=True)
    # The name must not hide a real module, and must be the same wherever the folder is.
    stem = re.sub(r"\W", "_", os.path.splitext(os.path.basename(file))[0])
    module = ModuleType(f"dag_file_{zlib.crc32(os.fsencode(file)):08x}_{stem}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    edition.evidence.file_globals = vars(module)
    edition.evidence.imports_sdk = _imports_sdk(code)
    with variable.importing(variables):
        exec(code, vars(module))

    dags: dict[str, DAG] = {}
    found = [*scope.registered, *(value for value in vars(module).values() if issubclass(type(value), DAG))]
    for dag in sorted(found, key=lambda dag: dag._line):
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


def load_task(folder: Folder, facts: dict[str, Any]) -> BaseOperator:
    """Import a file again as it was when its run was pinned, and give the task that a flow.TaskContext names."""
    edition.evidence.pinned = facts["airflow_version"]
    context.parsing = context.AirflowParsingContext(facts["dag_id"], facts["task_id"])
    dags = load(folder, facts["file"], facts.get("load_variables") or {})
    if facts["dag_id"] not in dags:
        raise DagNotFound(
            f"{facts['file']} gave no DAG {facts['dag_id']!r} this time; it must give the same DAGs everywhere"
        )
    return dags[facts["dag_id"]].get_task(facts["task_id"])
