"""Keeps placeholders out of what the scheduler stores and acts on."""

from __future__ import annotations

import functools
import inspect
import json
from collections.abc import Iterable
from typing import Any

from airflow.absent import lack
from airflow.absent.placeholder import SHOWN, Placeholder
from airflow.authoring.dag import DAG
from airflow.graph.operator import BaseOperator

from medusa_runtime.describe import kinds, templates
from medusa_runtime.files import source

# Arguments that are used only where the file is imported again.
_USED_LATER = frozenset(
    """default_args jinja_environment_kwargs op_args op_kwargs params python_callable template_undefined
    user_defined_filters user_defined_macros""".split()
)


@functools.cache
def _arguments(classes: tuple[type, ...]) -> frozenset[str]:
    inits = [vars(each).get("__init__") for each in classes if each.__module__.startswith(("airflow.", "medusa."))]
    return frozenset(name for init in inits if init for name in inspect.signature(init).parameters) - _USED_LATER


def _check(holder: object, names: Iterable[str]) -> None:
    for name in names:
        value = vars(holder).get(name, vars(holder).get(f"_{name}"))
        if value is not None and not isinstance(value, (str, int)) and "callback" not in name:
            for leaf in templates.leaves(value, set()):
                if isinstance(leaf, Placeholder):
                    raise leaf._lack.when_loaded(leaf._path, f"given as {name}")


def check_arguments(dag: DAG) -> None:
    if not Placeholder.__subclasses__():
        return
    with source.blame(source.line_of(dag), f"the DAG {dag.dag_id}"):
        _check(dag, sorted(_arguments((DAG,))))
    for task in dag.tasks:
        # The rest of a Python task's arguments are its own affair.
        classes = (BaseOperator,) if kinds.kind(task) == "python" else type(task).__mro__
        with source.blame(source.line_of(task), f"the task {task.task_id}"):
            _check(task, sorted(_arguments(classes)))


def check_definition(dag: DAG, described: dict[str, Any]) -> None:
    for task in described["tasks"]:
        with source.blame(source.line_of(dag.task_dict[task["task_id"]]), f"the task {task['task_id']}"):
            check_texts(task)
    with source.blame(source.line_of(dag), f"the DAG {dag.dag_id}"):
        check_texts({**described, "tasks": ()})


def check_texts(result: Any) -> None:
    """Find a placeholder that has got into a text by way of its repr."""
    if Placeholder.__subclasses__() and (shown := SHOWN.search(json.dumps(result))):
        raise lack.Library(shown[2]).when_loaded(shown[1], "used as text")
