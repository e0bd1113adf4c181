"""The run and the task instance that a task sees."""

from __future__ import annotations

import os
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any, NoReturn
from urllib.parse import quote

from airflow.core import edition, host, pulling, timezone, xcom
from airflow.core.configuration import conf
from airflow.core.enums import NOTSET, DagRunState, DagRunType, TaskInstanceState
from airflow.core.exceptions import UnsupportedFeature
from airflow.core.sequences import InstanceXComs, is_mappable

if TYPE_CHECKING:
    from airflow.core.context import Context
    from airflow.core.dag import DAG
    from airflow.core.operator import BaseOperator

__all__ = ["DagRun", "DagRunProtocol", "RuntimeTaskInstance", "RuntimeTaskInstanceProtocol", "TaskInstance"]


def instant(text: str | None) -> datetime | None:
    """Read a time as Go writes it, with up to nine decimals and any offset."""
    if text is None:
        return None
    clock, offset = (text[:-1], "+00:00") if text.endswith("Z") else (text[:-6], text[-6:])
    whole, _, fraction = clock.partition(".")
    return timezone.convert_to_utc(datetime.fromisoformat(f"{whole}.{fraction[:6]:0<6}{offset}"))


def _refuse_query(*arguments: Any, **options: Any) -> NoReturn:
    raise UnsupportedFeature("reading or changing other runs and task instances from a task", "use the REST API")


class DagRun:
    def __init__(self, dag: DAG, facts: dict[str, Any]) -> None:
        self.dag = dag
        self.dag_id = dag.dag_id
        self.run_id: str = facts["run_id"]
        self.run_type = DagRunType(facts["run_type"] or "manual")
        self.conf: dict[str, Any] = facts.get("conf") or {}
        self.state = DagRunState.RUNNING
        self.logical_date = instant(facts["logical_date"])
        self.data_interval_start = instant(facts["data_interval_start"])
        self.data_interval_end = instant(facts["data_interval_end"])
        self.run_after = instant(facts["run_after"])
        self.start_date = instant(facts["run_start_date"])
        self.end_date = None
        if edition.major() == 2:
            self.execution_date = self.logical_date
            self.external_trigger: bool = facts["external_trigger"]

    def __repr__(self) -> str:
        return f"<DagRun {self.dag_id} @ {self.logical_date}: {self.run_id}>"

    @property
    def is_backfill(self) -> bool:
        return self.run_type == DagRunType.BACKFILL_JOB

    def get_dag(self) -> DAG:
        return self.dag

    find = get_task_instance = get_task_instances = get_previous_dagrun = set_state = staticmethod(_refuse_query)


class TaskInstance:
    context: Context

    def __init__(self, task: BaseOperator, dag_run: DagRun | None = None, facts: Any = None, **options: Any) -> None:
        if not isinstance(dag_run, DagRun):
            _refuse_query()
        self.task = task
        self.dag_run = dag_run
        self.dag_id = dag_run.dag_id
        self.task_id = task.task_id
        self.run_id = dag_run.run_id
        self.map_index: int = facts["map_index"]
        self.try_number: int = facts["try_number"]
        self.max_tries: int = facts["max_tries"]
        self.state = TaskInstanceState.RUNNING
        self.start_date = timezone.convert_to_utc(timezone.utcnow())
        self.end_date = self.duration = None
        self.hostname = os.uname().nodename
        self.pid = os.getpid()
        self.operator = task.task_type
        self.queue = task.queue
        self.pool = task.pool
        self.test_mode = False
        self.logical_date = dag_run.logical_date
        if edition.major() == 2:
            self.execution_date = dag_run.logical_date
        # The tasks that a branch has passed over.
        self.skipped_task_ids: set[str] = set()

    def __repr__(self) -> str:
        return f"<TaskInstance: {self.dag_id}.{self.task_id} {self.run_id} [{self.state}]>"

    @property
    def log_url(self) -> str:
        dag, run, task = (quote(part, safe="") for part in (self.dag_id, self.run_id, self.task_id))
        return f"{conf.get('webserver', 'base_url').rstrip('/')}/dags/{dag}/runs/{run}/tasks/{task}"

    def get_dagrun(self) -> DagRun:
        return self.dag_run

    def get_template_context(self) -> Context:
        return self.context

    def is_eligible_to_retry(self) -> bool:
        return self.try_number <= self.max_tries

    get_previous_ti = get_previous_dagrun = set_state = staticmethod(_refuse_query)

    def xcom_push(self, key: str, value: Any, execution_date: datetime | None = None) -> None:
        if execution_date not in (None, self.logical_date):
            raise UnsupportedFeature("an XCom for another date than its run's", "leave execution_date out")
        # The scheduler expands other tasks by the length, and never reads the value.
        length = {"length": len(value)} if is_mappable(value) else {}
        host.call("push_xcom", key=key, value=xcom.encode(value), **length)

    def xcom_pull(
        self,
        task_ids: str | Iterable[str] | None = None,
        dag_id: str | None = None,
        key: str | None = xcom.XCOM_RETURN_KEY,
        include_prior_dates: bool = False,
        *,
        map_indexes: Any = NOTSET,
        default: Any = None,
        run_id: str | None = None,
    ) -> Any:
        """Give one XCom, or a list for several tasks or instances."""
        elsewhere = dag_id not in (None, self.dag_id) or run_id not in (None, self.run_id)
        query = {
            "dag_id": "" if dag_id in (None, self.dag_id) else dag_id,
            "run_id": run_id or "",
            "key": key or "",
            "include_prior_dates": bool(include_prior_dates),
        }
        if edition.major() == 3:
            return pulling.as_airflow_3(query, self.task_id if task_ids is None else task_ids, map_indexes, default)
        if (
            map_indexes in (NOTSET, None)
            and isinstance(task_ids, str)
            and key
            and not (elsewhere or include_prior_dates)
        ):
            other = self.dag_run.dag.task_dict.get(task_ids)
            if other and other.expansion:
                return InstanceXComs(task_ids, key) or default
        return pulling.as_airflow_2(query, task_ids, None if map_indexes is NOTSET else map_indexes, default)


RuntimeTaskInstance = RuntimeTaskInstanceProtocol = TaskInstance
DagRunProtocol = DagRun
