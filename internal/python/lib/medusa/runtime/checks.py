"""What must hold of a DAG as a whole, and what its author should be warned of."""

from __future__ import annotations

import graphlib

from airflow.core import dag as dags
from airflow.core import edition, operator, source
from airflow.core.assets import BaseAsset, listed
from airflow.core.configuration import conf
from airflow.core.dag import DAG
from airflow.core.enums import NOTSET, TriggerRule
from airflow.core.exceptions import AirflowDagCycleException, AirflowException
from medusa import upstream
from medusa.runtime import kinds

_TASKS_SHOWN = 20


def check(dag: DAG, schedule_kind: str) -> None:
    _check_acyclic(dag)
    starts = [start for start in (dag.start_date, *(task.start_date for task in dag.tasks)) if start]
    if schedule_kind != "none":
        dag.params.validate()  # A scheduled run has no conf to supply them.
        chose_schedule = dag._schedule is not NOTSET or edition.major() == 3
        if (
            chose_schedule
            and schedule_kind != "custom"
            and dag.catchup
            and not (starts or dag.default_args.get("start_date"))
        ):
            raise ValueError("a DAG with a schedule and catchup needs a start_date")
        if any(getattr(start, "microsecond", 0) for start in starts):
            source.warn(
                "start_date seems to come from the clock, so it moves at each load; give a fixed date", dag._line
            )
    table = dag.timetable
    table.validate()
    if hasattr(table, "generate_run_id"):
        source.warn_ignored("a timetable's generate_run_id", dag._line)
    if dag.sla_miss_callback and edition.major() == 3:
        source.warn("Airflow 3 has no SLAs, so sla_miss_callback has no effect", dag._line)
    if schedule_kind == "continuous" and dag.max_active_runs > 1:
        raise AirflowException("the schedule @continuous needs max_active_runs=1")
    for name in dags.IGNORED_ARGUMENTS:
        if getattr(dag, name):
            source.warn_ignored(f"a DAG's {name}", dag._line)
    for task in dag.tasks:
        _check_task(task)
        if task._is_streaming:
            _check_stream(task)
    upstream.warn_of_unlinked()


def _check_task(task: operator.BaseOperator) -> None:
    for name in operator.IGNORED_ARGUMENTS:
        if getattr(task, name):
            source.warn_ignored(name, task._line)
    if task.sla and edition.major() == 3:
        source.warn("Airflow 3 has no SLAs, so sla has no effect", task._line)
    if task.on_execute_callback and kinds.kind(task) != "python":
        source.warn_ignored("on_execute_callback of a task that runs its own image", task._line)
    if not all(isinstance(each, BaseAsset) for each in [*listed(task.inlets), *listed(task.outlets)]):
        source.warn_ignored("an inlet or an outlet that is not an asset", task._line)
    if task.dag.fail_fast and task.trigger_rule not in (TriggerRule.ALL_SUCCESS, TriggerRule.ALL_DONE_SETUP_SUCCESS):
        with source.blame(task._line, f"the task {task.task_id}"):
            raise ValueError(
                "in a DAG with fail_fast, every task but a teardown must have the trigger rule all_success"
            )
    for child in task.downstream_list if task.is_setup else ():
        if not child.is_teardown and child.trigger_rule != TriggerRule.ALL_SUCCESS:
            with source.blame(child._line, f"the task {child.task_id}"):
                raise ValueError("a task that follows a setup must have the trigger rule all_success")


def _check_stream(task: operator.BaseOperator) -> None:
    with source.blame(task._line, f"the task {task.task_id}"):
        if task.expanded_by:
            raise ValueError("a streaming task cannot be mapped; make one task for each stream")
        if task._links:
            raise ValueError("a streaming task has no period, so it cannot follow an Upstream")
        if joined := sorted(task.upstream_task_ids | task.downstream_task_ids):
            raise ValueError(f"a streaming task is in none of the DAG's runs, so it cannot be joined to {joined[0]}")
        if kinds.kind(task) in ("wait", "empty") or kinds.is_sensor(task):
            raise ValueError(f"a streaming task must run something, and {task.operator_name} only waits or passes")
    meaningless = {
        "retries": task.retries and task.retries != conf.getint("core", "default_task_retries"),
        "retry_delay": task.retry_delay.total_seconds() != conf.getint("core", "default_task_retry_delay"),
        "max_retry_delay": task.max_retry_delay,
        "retry_exponential_backoff": task.retry_exponential_backoff,
        "trigger_rule": task.trigger_rule != TriggerRule.ALL_SUCCESS,
        "depends_on_past": task.depends_on_past and not task.wait_for_downstream,
        "wait_for_downstream": task.wait_for_downstream,
        "outlets": task.outlets,
        "sla": task.sla,
        **{name: getattr(task, name) for name in ("on_success_callback", "on_skipped_callback", "on_failure_callback")},
        "as_setup": task.is_setup,
    }
    for name in (name for name, is_set in meaningless.items() if is_set):
        source.warn(f"{name} has no effect on {task.task_id}, a streaming task, which is always restarted", task._line)


def _check_acyclic(dag: DAG) -> None:
    try:
        graphlib.TopologicalSorter({task.task_id: sorted(task.upstream_task_ids) for task in dag.tasks}).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
    else:
        return
    # The edge drawn last is the one that closed the cycle.
    edges = set(zip(cycle, cycle[1:]))
    line = next((line for edge, line in reversed(dag.edge_lines.items()) if edge in edges), 0)
    shown = cycle if len(cycle) <= _TASKS_SHOWN else [*cycle[:_TASKS_SHOWN], "...", cycle[-1]]
    with source.blame(line or dag._line, ""):
        raise AirflowDagCycleException(f"the DAG {dag.dag_id} has a cycle: {' >> '.join(shown)}")
