"""The task that starts a run of another DAG."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from airflow.basics.enums import NOTSET, DagRunState
from airflow.basics.exceptions import AirflowException, AirflowSkipException
from airflow.execution.instances import run_states
from airflow.graph.operator import BaseOperator
from airflow.services import timezone

from medusa_runtime.describe import waits
from medusa_runtime.files import source
from medusa_runtime.link import host


@dataclass
class DagRunOrder:
    """What Airflow 1.10's python_callable fills in."""

    run_id: str | None = None
    payload: Any = None


class TriggerDagRunOperator(BaseOperator):
    template_fields: Sequence[str] = (
        "trigger_dag_id",
        "trigger_run_id",
        "logical_date",
        "conf",
        "wait_for_completion",
        "skip_when_already_exists",
    )

    def __init__(
        self,
        *,
        trigger_dag_id: str,
        trigger_run_id: str | None = None,
        conf: Any = None,
        logical_date: Any = NOTSET,
        execution_date: Any = None,
        reset_dag_run: bool = False,
        wait_for_completion: Any = False,
        poke_interval: float = 60,
        allowed_states: Iterable[str] | None = None,
        failed_states: Iterable[str] | None = None,
        skip_when_already_exists: Any = False,
        fail_when_dag_is_paused: bool = False,
        deferrable: bool = False,
        note: str | None = None,
        openlineage_inject_parent_info: bool = False,
        python_callable: Callable[..., Any] | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        for name, value in (("note", note), ("openlineage_inject_parent_info", openlineage_inject_parent_info)):
            if value:
                source.warn_ignored(name)
        self.trigger_dag_id = trigger_dag_id
        self.trigger_run_id = trigger_run_id
        self.conf = conf
        self.logical_date = execution_date or logical_date
        self.reset_dag_run = reset_dag_run
        self.wait_for_completion = wait_for_completion
        self.poke_interval = poke_interval
        self.allowed_states = [DagRunState(state) for state in allowed_states or ["success"]]
        self.failed_states = [DagRunState(state) for state in (["failed"] if failed_states is None else failed_states)]
        self.skip_when_already_exists = skip_when_already_exists
        self.fail_when_dag_is_paused = fail_when_dag_is_paused
        self.deferrable = deferrable
        self.python_callable = python_callable

    def execute(self, context: Any) -> None:
        if self.python_callable:
            order = self.python_callable(context, DagRunOrder(self.trigger_run_id, self.conf))
            if not order:
                return
            self.trigger_run_id, self.conf = order.run_id, order.payload
        launch = waits.launch(self)
        launched = host.call("trigger_run", **launch)
        name = f"the run {launched['run_id']} of {self.trigger_dag_id}"
        if launched["existed"] and not launch.get("reset"):
            raise (AirflowSkipException if launch.get("skip_existing") else AirflowException)(f"{name} already exists")
        self.log.info("Triggered %s", name)
        self.trigger_run_id = launched["run_id"]
        context["ti"].xcom_push("trigger_run_id", self.trigger_run_id)
        while launch.get("wait"):
            run = run_states(self.trigger_dag_id, run_id=launched["run_id"])
            if not run["run_id"]:
                raise AirflowException(f"{name} has been deleted")
            if run["state"] in self.failed_states:
                raise AirflowException(f"{name} has the state {run['state']}")
            if run["state"] in self.allowed_states:
                return
            time.sleep(timezone.as_timedelta(self.poke_interval, "poke_interval").total_seconds())
