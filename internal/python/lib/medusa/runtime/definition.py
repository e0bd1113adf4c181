"""Describes a DAG as the JSON of a flow.DAG."""

from __future__ import annotations

from typing import Any

from airflow.core import edition, source, timezone
from airflow.core.asset_events import outlet_assets
from airflow.core.dag import DAG
from airflow.core.enums import NOTSET, TriggerRule, WeightRule
from airflow.core.operator import BaseOperator
from airflow.core.param import Param
from airflow.core.task_group import MappedTaskGroup, TaskGroup
from medusa import upstream
from medusa.runtime import callbacks, checks, commands, kinds, values
from medusa.runtime.folder import Folder

FORMAT = 1
_LONGEST_TAG = 100
_LOWEST_WEIGHT = -(2**31)
_DOC_FIELDS = ("doc_md", "doc", "doc_rst", "doc_yaml", "doc_json")


def describe(dag: DAG, folder: Folder, file: str) -> dict[str, Any]:
    with source.blame(dag._line, f"the DAG {dag.dag_id}"):
        table = dag.timetable
        schedule = table.spec()
        checks.check(dag, schedule["kind"])
        paused = dag.is_paused_upon_creation
        return {
            "format": FORMAT,
            "dag_id": dag.dag_id,
            "display_name": "" if dag.dag_display_name == dag.dag_id else str(dag.dag_display_name),
            "file": file,
            "airflow_version": edition.major(),
            "description": None if dag.description is None else str(dag.description),
            "doc": _doc(dag),
            "tags": _tags(dag),
            "timezone": timezone.zone_name(dag.timezone, dag.start_date or dag.default_args.get("start_date")),
            "schedule": schedule,
            "start_date": values.instant(dag.start_date, "start_date"),
            "end_date": values.instant(dag.end_date, "end_date"),
            "catchup": bool(dag.catchup),
            "max_active_runs": values.integer(dag.max_active_runs, "max_active_runs"),
            "max_active_tasks": values.integer(dag.max_active_tasks, "max_active_tasks"),
            "dagrun_timeout": values.seconds(dag.dagrun_timeout, "dagrun_timeout"),
            "is_paused_upon_creation": None if paused is None else bool(paused),
            "params": [_param(name, dag.params.get_param(name)) for name in dag.params],
            "groups": [_group(group) for _, group in sorted(dag.task_group_dict.items())],
            "assets": table.asset_condition.condition() if table.asset_condition else None,
            "callbacks": callbacks.events(dag),
            "fail_fast": bool(dag.fail_fast),
            "tasks": [_task(dag.task_dict[task_id], folder) for task_id in sorted(dag.task_dict)],
        }


def _doc(dag: DAG) -> str:
    """Give doc_md, which may name a file."""
    doc = str(dag.doc_md or "")
    if doc.endswith(".md") and "\n" not in doc:
        try:
            with open(doc if doc.startswith("/") else f"{dag.folder}/{doc}", encoding="utf-8-sig") as file:
                return file.read()
        except OSError:
            pass
    return doc


def _tags(dag: DAG) -> list[str]:
    tags = sorted({values.text(tag, "a tag") for tag in dag.tags})
    if any(len(tag) > _LONGEST_TAG for tag in tags):
        raise ValueError(f"a tag may have at most {_LONGEST_TAG} characters")
    return tags


def _param(name: str, param: Param) -> dict[str, Any]:
    described: dict[str, Any] = {"name": str(name), "description": str(param.description or "")}
    if param.value is not NOTSET:
        described["default"] = values.jsonable(param.value)
    if param.schema:
        described["schema"] = values.jsonable(param.schema)
    return described


def _group(group: TaskGroup) -> dict[str, Any]:
    return {
        "group_id": group.group_id,
        "parent": group.parent_group and group.parent_group.group_id,
        "tooltip": str(group.tooltip or ""),
        "mapping": group.expanded_by.length() if isinstance(group, MappedTaskGroup) and group.expanded_by else None,
    }


def _task(task: BaseOperator, folder: Folder) -> dict[str, Any]:
    with source.blame(task._line, f"the task {task.task_id}"):
        backoff, owner = task.retry_exponential_backoff, task.owner
        kind, labels = kinds.kind(task), task.dag.edge_labels
        # Only rendering can tell the instances of a task apart.
        varies = task.is_mapped or bool(task.expanded_by and task.map_index_template)
        condition = None if varies else kinds.static_condition(task)
        described = {
            "task_id": task.task_id,
            "display_name": None if task.task_id.endswith(task.task_display_name) else str(task.task_display_name),
            "operator": task.operator_name,
            "kind": kind,
            "group": task.task_group and task.task_group.group_id,
            "doc": next((str(doc) for name in _DOC_FIELDS if (doc := getattr(task, name))), None),
            "owner": ", ".join(map(str, owner)) if isinstance(owner, (list, tuple)) else str(owner),
            "downstream": sorted(task.downstream_task_ids),
            "labels": {
                child: labels[task.task_id, child]
                for child in task.downstream_task_ids
                if (task.task_id, child) in labels
            }
            or None,
            "trigger_rule": values.choice(task.trigger_rule, "trigger_rule", TriggerRule),
            "start_date": values.instant(task.start_date, "start_date"),
            "end_date": values.instant(task.end_date, "end_date"),
            "queue": values.text(task.queue, "queue"),
            "pool": values.text(task.pool, "pool"),
            "pool_slots": values.integer(task.pool_slots, "pool_slots", least=1),
            "priority_weight": values.integer(task.priority_weight, "priority_weight", least=_LOWEST_WEIGHT),
            "weight_rule": values.choice(task.weight_rule, "weight_rule", WeightRule),
            "max_active_tis_per_dag": values.optional_integer(task.max_active_tis_per_dag, "max_active_tis_per_dag"),
            "max_active_tis_per_dagrun": values.optional_integer(
                task.max_active_tis_per_dagrun, "max_active_tis_per_dagrun"
            ),
            "retries": values.integer(task.retries or 0, "retries"),
            "retry_delay": values.seconds(task.retry_delay, "retry_delay"),
            "retry_backoff": 2.0 if backoff and float(backoff) <= 1 else float(backoff or 0),
            "max_retry_delay": values.seconds(task.max_retry_delay, "max_retry_delay"),
            "execution_timeout": values.seconds(task.execution_timeout or None, "execution_timeout"),
            "depends_on_past": bool(task.depends_on_past),
            "wait_for_downstream": bool(task.wait_for_downstream),
            "is_setup": bool(task.is_setup),
            "is_teardown": bool(task.is_teardown),
            "on_failure_fail_dagrun": bool(task.on_failure_fail_dagrun),
            "mapping": task.expanded_by.length() if task.is_mapped and task.expanded_by else None,
            "is_sensor": kinds.is_sensor(task),
            "condition": condition,
            "watches": None if condition else kinds.watched_dag(task),
            "links": upstream.links(task) or None,
            "streaming": task._is_streaming,
            "outlets": [{"name": asset.name, "uri": asset.uri} for asset in outlet_assets(task.outlets)] or None,
            "callbacks": callbacks.events(task) or None,
            "alerts": callbacks.alerts(task),
            "sla": values.seconds(task.sla, "sla") if edition.major() == 2 else None,
            "pod": commands.pod(task),
            "image": commands.image(task),
            "command": commands.static(task, kind, folder) if kind in ("shell", "container") and not varies else None,
        }
        return {name: value for name, value in described.items() if value is not None and value is not False}
