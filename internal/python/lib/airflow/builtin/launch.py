"""The task that starts a run of another DAG."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from airflow.core import edition, host, source, timezone
from airflow.core.enums import NOTSET, DagRunState
from airflow.core.exceptions import AirflowException, AirflowSkipException
from airflow.core.instances import run_states, stamp
from airflow.core.operator import BaseOperator
from airflow.core.waiting import Condition, Waiting


@dataclass
class DagRunOrder:
    """What Airflow 1.10's python_callable fills in."""

    run_id: str | None = None
    payload: Any = None


def _flag(value: Any) -> bool:
    """A template gives text."""
    return value.strip().lower() not in ("", "false", "0", "none") if isinstance(value, str) else bool(value)


class TriggerDagRunOperator(Waiting, BaseOperator):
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
        self._dated_now = logical_date is NOTSET and not execution_date
        self.logical_date = execution_date or (None if logical_date is NOTSET else logical_date)
        self.reset_dag_run = reset_dag_run
        self.wait_for_completion = wait_for_completion
        self.poke_interval = poke_interval
        self.allowed_states = [DagRunState(state) for state in allowed_states or ["success"]]
        self.failed_states = [DagRunState(state) for state in (["failed"] if failed_states is None else failed_states)]
        self.skip_when_already_exists = skip_when_already_exists
        self.fail_when_dag_is_paused = fail_when_dag_is_paused
        self.deferrable = deferrable
        self.python_callable = python_callable

    def _date(self) -> Any:
        """Only Airflow 3, and only when it is given None, makes a run with no logical date."""
        return self.logical_date or (timezone.utcnow() if self._dated_now or edition.major() == 2 else None)

    def needs_context(self) -> bool:
        return bool(self.python_callable or (self._date() and not self.logical_date))

    def _conf(self, conf: Any) -> dict[str, Any] | None:
        try:
            conf = json.loads(conf if conf and isinstance(conf, str) else json.dumps(conf or None, allow_nan=False))
        except (TypeError, ValueError) as error:
            raise ValueError(f"conf must be JSON serializable: {error}") from None
        if not isinstance(conf, (dict, type(None))):
            raise ValueError(f"conf must be a dict, not {type(conf).__name__}")
        return conf

    def wait_condition(self, context: Mapping[str, Any]) -> Condition:
        order = DagRunOrder(self.trigger_run_id, self.conf)
        if self.python_callable and not (order := self.python_callable(context, order)):
            return {"for": 0}
        date = self._date()
        launch = {
            "dag_id": str(self.trigger_dag_id),
            "run_id": str(order.run_id or ""),
            "logical_date": date and stamp(date, "logical_date"),
            "conf": self._conf(order.payload),
            "reset": bool(self.reset_dag_run),
            "skip_existing": _flag(self.skip_when_already_exists),
            "fail_if_paused": bool(self.fail_when_dag_is_paused),
            "wait": _flag(self.wait_for_completion),
            "allowed": list(map(str, self.allowed_states)),
            "failed": list(map(str, self.failed_states)),
        }
        return {"launch": {name: value for name, value in launch.items() if value}}

    def execute(self, context: Any) -> None:
        if not (launch := self.wait_condition(context).get("launch")):
            return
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
