"""Describes a DAG as the JSON of a flow.DAG."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from medusa_runtime.describe import (
    assets,
    callbacks,
    checks,
    classes,
    commands,
    deadlines,
    kinds,
    later,
    mapping,
    marks,
    schedules,
    templates,
    values,
    waits,
    watchers,
)
from medusa_runtime.files import edition, observation, source
from medusa_runtime.files.folder import Folder
from medusa_runtime.interface import DAG, Task, runtime
from medusa_runtime.link import moments

FORMAT = 1
_LONGEST_TAG = 100
_LOWEST_INTEGER = -(2**31)
_DOC_FIELDS = ("doc_md", "doc", "doc_rst", "doc_yaml", "doc_json")
_TRIGGER_RULES = """all_success all_failed all_done all_done_min_one_success all_done_setup_success all_skipped
    one_success one_failed one_done none_failed none_failed_min_one_success none_skipped always""".split()
_OLD_TRIGGER_RULES = {"dummy": "always", "none_failed_or_skipped": "none_failed_min_one_success"}
_WEIGHT_RULES = ("downstream", "upstream", "absolute")


def describe(dag: DAG, folder: Folder, file: str) -> dict[str, Any]:
    with source.blame(source.line_of(dag), f"the DAG {dag.dag_id}"):
        later.check(dag)
        schedule = schedules.as_written(schedules.spec(runtime().timetable(dag)), dag)
        checks.check(dag, schedule["kind"])
        paused, wanted = dag.is_paused_upon_creation, runtime().asset_condition(dag)
        display_name = getattr(dag, "dag_display_name", dag.dag_id)
        described: dict[str, Any] = {
            "format": FORMAT,
            "dag_id": dag.dag_id,
            "display_name": "" if display_name == dag.dag_id else str(display_name),
            "file": file,
            "airflow_version": edition.major(),
            "description": None if dag.description is None else str(dag.description),
            "doc": _doc(dag),
            "tags": _tags(dag),
            "timezone": moments.zone_name(dag.timezone, dag.start_date or dag.default_args.get("start_date")),
            "schedule": schedule,
            "start_date": values.instant(dag.start_date, "start_date"),
            "end_date": values.instant(dag.end_date, "end_date"),
            "catchup": bool(dag.catchup),
            "max_active_runs": values.integer(dag.max_active_runs, "max_active_runs"),
            "max_active_tasks": values.integer(dag.max_active_tasks, "max_active_tasks"),
            "max_consecutive_failed_dag_runs": _most_failures(dag),
            "dagrun_timeout": values.seconds(dag.dagrun_timeout, "dagrun_timeout"),
            "is_paused_upon_creation": None if paused is None else bool(paused),
            "params": [_param(name, dag.params.get_param(name)) for name in dag.params],
            "groups": sorted(map(_group, _groups(dag.task_group)), key=lambda group: group["group_id"]),
            "assets": None if wanted is None else assets.condition(wanted),
            "asset_use": None if wanted is None else assets.use(dag.timetable),
            "callbacks": callbacks.events(dag),
            "deadlines": deadlines.describe(dag),
            "fail_fast": bool(vars(dag).get("fail_stop") or getattr(dag, "fail_fast", False)),
            "render_template_as_native_obj": bool(dag.render_template_as_native_obj),
            "tasks": [_task(dag.task_dict[task_id], folder) for task_id in sorted(dag.task_dict)],
        }
        return {**described, "watchers": watchers.describe(dag, file, described["tasks"]) or None}


def _most_failures(dag: DAG) -> int:
    """Airflow has had the limit since 2.9. In Airflow 3 a negative one is no limit."""
    name = "max_consecutive_failed_dag_runs"
    return max(values.integer(getattr(dag, name, 0), name, least=_LOWEST_INTEGER), 0)


def _doc(dag: DAG) -> str:
    """Give doc_md, which may name a file."""
    doc = str(dag.doc_md or "")
    if doc.endswith(".md") and "\n" not in doc:
        path = doc if doc.startswith("/") else f"{dag.folder}/{doc}"
        with contextlib.suppress(OSError), open(path, encoding="utf-8-sig") as file:
            return file.read()
    return doc


def _tags(dag: DAG) -> list[str]:
    tags = sorted({values.text(tag, "a tag") for tag in dag.tags or ()})
    if any(len(tag) > _LONGEST_TAG for tag in tags):
        raise ValueError(f"a tag may have at most {_LONGEST_TAG} characters")
    return tags


def _param(name: str, param: Any) -> dict[str, Any]:
    described: dict[str, Any] = {"name": str(name), "description": str(param.description or "")}
    if not classes.is_unset(param.value):
        described["default"] = values.jsonable(param.value)
    if param.schema:
        described["schema"] = values.jsonable(param.schema)
    return described


def _groups(parent: Any) -> Iterator[Any]:
    for child in parent.children.values():
        if classes.is_a(child, "TaskGroup"):
            yield child
            yield from _groups(child)


def _group(group: Any) -> dict[str, Any]:
    return {
        "group_id": group.group_id,
        "parent": group.parent_group.group_id,
        "tooltip": str(group.tooltip or ""),
        "mapping": mapping.of_group(group),
    }


def _task(task: Task, folder: Folder) -> dict[str, Any]:
    with source.blame_task(task):
        kind = kinds.kind(task)
        described = {
            **_place(task),
            **_limits(task),
            **_retries(task),
            "operator": task.operator_name,
            "kind": kind,
            "is_sensor": kinds.is_sensor(task),
            "reschedules": kinds.reschedules(task) or None,
            "timeout_spans_tries": waits.timeout_spans_tries(task) or None,
            "mapping": mapping.of_task(task),
            "links": marks.links(task) or None,
            "streaming": marks.is_streaming(task),
            "is_result": bool(classes.argument(task, "returns_dag_result")),
            "outlets": assets.outlets(task.outlets) or None,
            "callbacks": callbacks.events(task) or None,
            "alerts": callbacks.alerts(task),
            "sla": values.seconds(task.sla, "sla") if edition.major() == 2 else None,
            "pod": commands.pod(task, kind, folder),
            "image": commands.image(task),
            **_work(task, kind, folder),
        }
        if kind == "wait" and "condition" not in described and classes.is_a(task, "ExternalTaskSensor"):
            described["watches"] = str(task.external_dag_id)
        return {name: value for name, value in described.items() if value is not None and value is not False}


def _place(task: Task) -> dict[str, Any]:
    """Describe what a task is called, and where it is in its DAG."""
    display_name, owner = getattr(task, "task_display_name", None) or task.task_id, task.owner
    edges = task.dag.edge_info.get(task.task_id, {})
    labels = {child: edges[child].get("label") for child in task.downstream_task_ids if child in edges}
    docs = [getattr(task, name, None) for name in _DOC_FIELDS]
    rule = getattr(task.trigger_rule, "value", task.trigger_rule)
    return {
        "task_id": task.task_id,
        "display_name": None if task.task_id.endswith(display_name) else str(display_name),
        "group": task.task_group and task.task_group.group_id,
        "doc": next((str(doc) for doc in docs if doc), None),
        "owner": ", ".join(map(str, owner)) if isinstance(owner, (list, tuple)) else str(owner),
        "downstream": sorted(task.downstream_task_ids),
        "labels": {child: str(label) for child, label in labels.items() if label} or None,
        "trigger_rule": values.choice(_OLD_TRIGGER_RULES.get(str(rule), rule), "trigger_rule", _TRIGGER_RULES),
        "start_date": values.instant(task.start_date, "start_date"),
        "end_date": values.instant(task.end_date, "end_date"),
        "depends_on_past": bool(task.depends_on_past),
        "wait_for_downstream": bool(task.wait_for_downstream),
        **{name: bool(getattr(task, name, False)) for name in ("is_setup", "is_teardown", "on_failure_fail_dagrun")},
    }


def _limits(task: Task) -> dict[str, Any]:
    caps = ("max_active_tis_per_dag", "max_active_tis_per_dagrun")
    return {
        "queue": values.text(task.queue, "queue"),
        "pool": values.text(task.pool, "pool"),
        "pool_slots": values.integer(task.pool_slots, "pool_slots", least=1),
        "priority_weight": values.integer(task.priority_weight, "priority_weight", least=_LOWEST_INTEGER),
        "weight_rule": _weight_rule(task),
        **{name: values.optional_integer(getattr(task, name, None), name) for name in caps},
    }


def _weight_rule(task: Task) -> str:
    rule = task.weight_rule
    if not hasattr(rule, "get_weight"):
        return values.choice(rule, "weight_rule", _WEIGHT_RULES)
    # Since 2.9 Airflow turns the word into a strategy, of which a plug-in may add more.
    standard = re.fullmatch(r"_(\w+)PriorityWeightStrategy", type(rule).__name__)
    if standard:
        return standard[1].lower()
    source.warn_ignored("a weight_rule of a plug-in", source.line_of(task))
    return "absolute"


def _retries(task: Task) -> dict[str, Any]:
    backoff = task.retry_exponential_backoff
    return {
        "retries": values.integer(task.retries or 0, "retries"),
        "retry_delay": values.seconds(task.retry_delay, "retry_delay"),
        "retry_backoff": 2.0 if backoff and float(backoff) <= 1 else float(backoff or 0),
        "max_retry_delay": values.seconds(task.max_retry_delay, "max_retry_delay"),
        "execution_timeout": values.seconds(task.execution_timeout or None, "execution_timeout"),
    }


def _work(task: Task, kind: str, folder: Folder) -> dict[str, Any]:
    """Give the command or the condition, if every attempt would arrive at the same."""
    known = kinds.base(task)
    # Only rendering can tell the instances of a task apart.
    is_told_apart = classes.is_mapped(task) or (getattr(task, "map_index_template", None) and marks.has_instances(task))
    if known is None or kind in ("python", "empty"):
        return {}
    if is_told_apart or not observation.is_repeatable():
        return {}
    if kind == "wait":
        ready = None if waits.varies(task, known) else templates.render_for_all(task, known)
        return {"condition": waits.condition(ready[0], known, {}), "fields": templates.shown(ready[0])} if ready else {}
    static = commands.static(task, kind, folder)
    return {"command": static[0], "fields": templates.shown(static[1])} if static else {}
