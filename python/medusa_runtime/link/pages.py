"""The paths of Medusa's pages, below the web's base URL."""

from __future__ import annotations

from typing import Any
from urllib.parse import quote


def of_dag(dag_id: str) -> str:
    return f"/dags/{quote(dag_id, safe='')}"


def of_instance(instance: Any) -> str:
    run, task = (quote(part, safe="") for part in (instance.run_id, instance.task_id))
    mapped = f"/mapped/{instance.map_index}" if instance.map_index >= 0 else ""
    return f"{of_dag(instance.dag_id)}/runs/{run}/tasks/{task}{mapped}"
