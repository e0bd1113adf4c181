"""Lets a task trigger a DAG, and link to or look at one that Airflow would have in its database."""

from __future__ import annotations

import functools
import json
from typing import Any

from airflow.api.common import trigger_dag
from airflow.exceptions import DagRunAlreadyExists
from airflow.models import DagBag, DagModel, DagRun
from airflow.operators.trigger_dagrun import TriggerDagRunLink
from airflow.sensors import external_task
from airflow.utils import timezone

from medusa_runtime.link import host, moments, pages
from medusa_runtime.link.host import refuse


def install() -> None:
    trigger_dag._trigger_dag = _trigger
    DagBag._add_dag_from_db = _add_stored_dag
    # These links would ask Airflow's web server for their address.
    sensors_link = getattr(external_task, "ExternalDagLink", None) or external_task.ExternalTaskSensorLink
    sensors_link.get_link = lambda self, operator, *, ti_key: pages.of_dag(operator.external_dag_id)
    TriggerDagRunLink.get_link = lambda self, operator, *, ti_key: pages.of_dag(operator.trigger_dag_id)


def _trigger(
    dag_id: str,
    dag_bag: Any,
    run_id: str | None = None,
    conf: Any = None,
    execution_date: Any = None,
    replace_microseconds: bool = True,
    **others: Any,
) -> list[Any]:
    for name in filter(others.get, others):
        refuse(f"the argument {name} of trigger_dag")
    date = execution_date or timezone.utcnow()
    if not timezone.is_localized(date):
        raise ValueError(f"the execution_date {date} has no time zone")
    date = date.replace(microsecond=0) if replace_microseconds else date
    launched = host.call(
        "trigger_run",
        dag_id=dag_id,
        run_id=run_id,
        logical_date=moments.stamp(date, "execution_date"),
        conf=json.loads(conf) if conf and isinstance(conf, str) else conf or None,
    )
    run = DagRun.find(dag_id=dag_id, run_id=launched["run_id"])[0]
    if not launched["existed"]:
        return [run]
    if "__init__" in vars(DagRunAlreadyExists):  # At first it had only a message.
        raise DagRunAlreadyExists(dag_run=run, execution_date=date, run_id=run_id or run.run_id)
    raise DagRunAlreadyExists(f"the DAG {dag_id} already has the run {run.run_id}")


def _add_stored_dag(bag: Any, dag_id: str, session: Any) -> None:
    model = DagModel.get_current(dag_id, session=session)
    if model and model.is_active:
        bag.dags[dag_id] = _StoredDag(dag_id, model.fileloc)


class _StoredDag:
    """Stands in for a serialized DAG. It imports the DAG's file from the run's own code, if it has to."""

    def __init__(self, dag_id: str, fileloc: str) -> None:
        self.dag_id, self.fileloc = dag_id, fileloc

    @functools.cached_property
    def _dag(self) -> Any:
        dags = DagBag(self.fileloc, include_examples=False, safe_mode=False).dags
        return dags.get(self.dag_id) or refuse(f"reading the DAG {self.dag_id}, whose file does not give it here")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._dag, name)

    def clear(self, *arguments: Any, start_date: Any = None, end_date: Any = None, **options: Any) -> None:
        """Clear one whole run, as reset_dag_run does."""
        is_one_date = start_date is not None and start_date == end_date
        if arguments or options or not is_one_date:
            refuse("DAG.clear(), except for one whole run")
        for run in DagRun.find(dag_id=self.dag_id, execution_date=start_date):
            date = moments.stamp(run.execution_date, "execution_date")
            host.call("trigger_run", dag_id=self.dag_id, run_id=run.run_id, logical_date=date, reset=True)
