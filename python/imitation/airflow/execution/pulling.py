"""The shape of what xcom_pull gives, in which the two Airflows differ."""

from __future__ import annotations

from typing import Any

from airflow.basics.enums import NOTSET

from medusa_runtime.link import host, xcom

Query = dict[str, Any]


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, (str, int)) else list(value)


def _find(query: Query, task_ids: list[str] | None, indexes: list[int] | None) -> dict[str, dict[int, Any]]:
    """Give each instance's latest value, by task and map index. The task that pushed last comes first."""
    found: dict[str, dict[int, Any]] = {}
    if task_ids != [] and indexes != []:
        for item in host.call("pull_xcoms", **query, task_ids=task_ids, map_indexes=indexes) or ():
            found.setdefault(item["task_id"], {}).setdefault(item["map_index"], item["value"])
    return {task_id: {index: xcom.decode(each[index]) for index in sorted(each)} for task_id, each in found.items()}


def as_airflow_2(query: Query, task_ids: Any, map_indexes: Any, default: Any) -> Any:
    """With no task, search them all. A list leaves out what was not pushed."""
    tasks = None if task_ids is None else _listed(task_ids)
    indexes = None if map_indexes is None else _listed(map_indexes)
    found = _find(query, tasks, indexes)
    if isinstance(task_ids, (str, type(None))) and isinstance(map_indexes, (int, type(None))):
        if not found:
            return default
        values = next(iter(found.values()))
        return next(iter(values.values())) if indexes or -1 in values else list(values.values())
    each_task = [found[task_id] for task_id in tasks or sorted(found) if task_id in found]
    return [values[index] for values in each_task for index in indexes or values if index in values]


def as_airflow_3(query: Query, task_ids: Any, map_indexes: Any, default: Any) -> Any:
    """What was not pushed is None, or with map_indexes the default. One task's only value is bare, even if it is mapped."""
    tasks = _listed(task_ids)
    if map_indexes is NOTSET:
        found = _find(query, tasks, None)
        values = [value for task_id in tasks for value in found.get(task_id, {-1: None}).values()]
        return values[0] if isinstance(task_ids, str) and len(values) == 1 else values
    indexes = [-1] if map_indexes is None else _listed(map_indexes)
    found = _find(query, tasks, indexes)
    stored = [found.get(task_id, {}).get(index) for task_id in tasks for index in indexes]
    values = [default if value is None else value for value in stored]
    return values[0] if isinstance(task_ids, str) and isinstance(map_indexes, (int, type(None))) else values
