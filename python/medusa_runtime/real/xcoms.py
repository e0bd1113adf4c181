"""Lets a task read what a KJobOperator pushed, at a site with an XCom backend.

A KJobOperator has no Python, so its value is stored as it is. The backend expects a reference of its own making.
"""

from __future__ import annotations

import json
from typing import Any

from medusa_runtime.describe import classes
from medusa_runtime.interface import DAG, runtime
from medusa_runtime.link import xcom

_MARK = "__medusa_plain__"


def marked(value: Any, dag: DAG | None, dag_id: str, task_id: str) -> Any:
    """Give a stored value in the form in which to hand it to Airflow."""
    if not runtime().site.has_xcom_backend:
        return value
    source = dag.task_dict.get(task_id) if dag is not None and dag.dag_id == dag_id else None
    is_from_job = source is not None and classes.standard_base(classes.operator_class(source), ["KJobOperator"])
    return {_MARK: value} if is_from_job or xcom.is_tagged(value) else value


def let_marked_values_pass(backend: Any) -> None:
    read_reference = backend.deserialize_value

    def deserialize_value(result: Any) -> Any:
        value = result.value
        if isinstance(value, bytes) and _MARK.encode() in value:  # Airflow 2 hands over the column as it is stored.
            value = json.loads(value)
        if isinstance(value, dict) and _MARK in value:
            return xcom.decode(value[_MARK])
        return read_reference(result)

    backend.deserialize_value = staticmethod(deserialize_value)
