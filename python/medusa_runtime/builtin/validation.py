"""What Airflow demands of a DAG as a whole. Real Airflow checks these itself."""

from __future__ import annotations

import graphlib

from airflow.authoring.dag import DAG
from airflow.basics.enums import NOTSET, TriggerRule
from airflow.basics.exceptions import AirflowDagCycleException
from airflow.graph.operator import BaseOperator

from medusa_runtime.describe import schedules
from medusa_runtime.files import edition, source

_TASKS_SHOWN = 20


def validate(dag: DAG) -> None:
    _check_acyclic(dag)
    dag.validate()
    kind = schedules.spec(dag.timetable)["kind"]
    if kind != "none":
        dag.params.validate()  # A scheduled run has no conf to supply them.
    if kind not in ("none", "custom") and dag.catchup and _lacks_start(dag):
        raise ValueError("a DAG with a schedule and catchup needs a start_date")
    for task in dag.tasks:
        _check_trigger_rules(task)


def _lacks_start(dag: DAG) -> bool:
    chose_schedule = dag._schedule is not NOTSET or edition.major() == 3
    starts = [dag.was_given_start, dag.start_date, *(task.start_date for task in dag.tasks)]
    return chose_schedule and not any(starts)


def _check_trigger_rules(task: BaseOperator) -> None:
    if task.dag.fail_fast and task.trigger_rule not in (TriggerRule.ALL_SUCCESS, TriggerRule.ALL_DONE_SETUP_SUCCESS):
        with source.blame_task(task):
            raise ValueError(
                "in a DAG with fail_fast, every task but a teardown must have the trigger rule all_success"
            )
    for child in task.downstream_list if task.is_setup else ():
        if not child.is_teardown and child.trigger_rule != TriggerRule.ALL_SUCCESS:
            with source.blame_task(child):
                raise ValueError("a task that follows a setup must have the trigger rule all_success")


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
    with source.blame(line or source.line_of(dag), ""):
        raise AirflowDagCycleException(f"the DAG {dag.dag_id} has a cycle: {' >> '.join(shown)}")
