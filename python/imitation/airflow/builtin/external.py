"""Tasks that depend on the tasks of another DAG."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from airflow.basics.enums import DagRunState, TaskInstanceState
from airflow.basics.exceptions import AirflowException, AirflowSkipException
from airflow.builtin.empty import EmptyOperator
from airflow.builtin.sensor import BaseSensorOperator
from airflow.execution.context import determine_kwargs
from airflow.execution.instances import run_states

from medusa_runtime.describe import waits


class ExternalTaskSensor(BaseSensorOperator):
    template_fields: Sequence[str] = [
        "external_dag_id",
        "external_task_id",
        "external_task_ids",
        "external_task_group_id",
    ]

    def __init__(
        self,
        *,
        external_dag_id: str,
        external_task_id: str | None = None,
        external_task_ids: Any = None,
        external_task_group_id: str | None = None,
        allowed_states: Iterable[Any] | None = None,
        skipped_states: Iterable[Any] | None = None,
        failed_states: Iterable[Any] | None = None,
        execution_delta: timedelta | None = None,
        execution_date_fn: Callable[..., Any] | None = None,
        check_existence: bool = False,
        poll_interval: float = 2.0,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        watched = [each for each in (external_task_id, external_task_ids or None, external_task_group_id) if each]
        if len(watched) > 1:
            raise ValueError("give only one of external_task_id, external_task_ids and external_task_group_id")
        if execution_delta is not None and execution_date_fn is not None:
            raise ValueError("give only one of execution_delta and execution_date_fn")
        self.external_dag_id = external_dag_id
        self.external_task_id = external_task_id
        self.external_task_ids = [external_task_id] if external_task_id else external_task_ids or None
        self.external_task_group_id = external_task_group_id
        self.allowed_states = list(allowed_states or ["success"])
        self.skipped_states = list(skipped_states or ())
        self.failed_states = list(failed_states or ())
        self.execution_delta = execution_delta
        self.execution_date_fn = execution_date_fn
        self.check_existence = check_existence
        self.poll_interval = poll_interval

        states = [*self.allowed_states, *self.skipped_states, *self.failed_states]
        possible: list[Any] = [None, *TaskInstanceState] if watched else list(DagRunState)
        if wrong := [state for state in states if state not in possible]:
            what = "a task" if watched else "a run"
            raise ValueError(f"{wrong[0]!r} is not a state of {what}; choose from {', '.join(map(str, possible))}")
        if len(set(states)) < len(states):
            raise AirflowException("a state may be in only one of allowed_states, skipped_states and failed_states")

    def _get_dttm_filter(self, context: Mapping[str, Any]) -> list[datetime]:
        date = context.get("logical_date") or context["dag_run"].run_after
        if not self.execution_date_fn:
            return [date - self.execution_delta if self.execution_delta else date]
        dates = self._handle_execution_date_fn(context=context)
        return list(dates) if isinstance(dates, (list, tuple)) else [dates]

    def _handle_execution_date_fn(self, context: Mapping[str, Any]) -> Any:
        function: Any = self.execution_date_fn
        date = context.get("logical_date") or context["dag_run"].run_after
        offered = {key: context[key] for key in context if key not in ("execution_date", "logical_date")}
        offered["context"] = context
        for name in list(inspect.signature(function).parameters)[:1]:  # It takes the date, whatever it is called.
            offered.pop(name, None)
        return function(date, **determine_kwargs(function, [date], offered))

    def _states(self, date: datetime) -> list[Any]:
        """Give the states of what is watched in one run. What is not there yet has no state that can match."""
        run = run_states(self.external_dag_id, logical_date=date)
        groups, group = run["groups"] or {}, self.external_task_group_id
        task_ids = waits.external_task_ids(self) or [task_id for task_id in groups if group in (groups[task_id] or ())]
        if self.check_existence:
            if run["groups"] is None:
                raise AirflowException(f"the DAG {self.external_dag_id} does not exist")
            missing = [group] if group and not task_ids else sorted(set(task_ids) - groups.keys())
            if missing:
                raise AirflowException(f"the DAG {self.external_dag_id} has no task or group {missing[0]}")
        if not run["run_id"] or (group and not task_ids):
            return ["absent"]
        if not task_ids:
            return [run["state"]]
        found = [each for each in run["instances"] or () if each["task_id"] in task_ids]
        absent = set(task_ids) - {each["task_id"] for each in found}
        return [each["state"] or None for each in found] + ["absent"] * len(absent)

    def poke(self, context: Any) -> bool:
        dates = self._get_dttm_filter(context)
        if context["dag_run"]._facts.get("isolated"):  # A parent outside the run's scope counts as met.
            dates = [date for date in dates if run_states(self.external_dag_id, logical_date=date)["run_id"]]
        states = [state for date in dates for state in self._states(date)]
        for state in states:
            if state in self.failed_states:
                failure = AirflowSkipException if self.soft_fail else AirflowException
                raise failure(f"what it waits for in {self.external_dag_id} has the state {state}")
        for state in states:
            if state in self.skipped_states:
                raise AirflowSkipException(f"what it waits for in {self.external_dag_id} has the state {state}")
        return all(state in self.allowed_states for state in states)


class ExternalTaskMarker(EmptyOperator):
    template_fields: Sequence[str] = ["external_dag_id", "external_task_id", "logical_date"]

    def __init__(
        self,
        *,
        external_dag_id: str,
        external_task_id: str,
        logical_date: str | datetime = "{{ (dag_run.logical_date or dag_run.run_after).isoformat() }}",
        execution_date: str | datetime | None = None,
        recursion_depth: int = 10,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        if recursion_depth <= 0:
            raise ValueError("recursion_depth must be 1 or more")
        self.external_dag_id = external_dag_id
        self.external_task_id = external_task_id
        self.logical_date = execution_date or logical_date
        self.recursion_depth = recursion_depth
