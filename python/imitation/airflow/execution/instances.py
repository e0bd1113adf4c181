"""The run and the task instance that a task sees."""

from __future__ import annotations

import os
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NoReturn

from airflow.basics import enums, sdk_enums, unsupported
from airflow.basics.enums import NOTSET, DagRunType, TaskInstanceState
from airflow.basics.exceptions import UnsupportedFeature
from airflow.basics.inert import TaskInstanceKey
from airflow.basics.logs import LoggingMixin
from airflow.basics.protocols import DagLike, TaskLike
from airflow.execution import asset_events, pulling
from airflow.execution.context import Context
from airflow.execution.sequences import InstanceXComs, is_mappable
from airflow.services import timezone
from airflow.services.configuration import conf

from medusa_runtime.files import edition
from medusa_runtime.link import host, moments, pages, xcom
from medusa_runtime.link.moments import instant, plain_instant

__all__ = ["DagRun", "DagRunProtocol", "RuntimeTaskInstance", "RuntimeTaskInstanceProtocol", "TaskInstance"]


# A task instance has these attributes of its task.
_FROM_TASK = ("executor_config", "operator_name", "pool_slots", "run_as_user", "task_display_name")


def stamp(value: Any, name: str) -> str:
    """Write a time for Go. Text and naive times are in the site's zone."""
    is_since_ever = isinstance(value, datetime) and value.year == datetime.min.year
    needs_zone = isinstance(value, (datetime, str)) and not is_since_ever
    return moments.stamp(timezone.as_datetime(value, name) if needs_zone else value, name)


def run_states(dag_id: str, run_id: str = "", logical_date: Any = None) -> Any:
    """Give the flow.RunStates of a run of any DAG."""
    date = logical_date and stamp(logical_date, "a logical date")
    return host.call("run_states", dag_id=dag_id, run_id=run_id, logical_date=date)


def states() -> Any:
    """Give the module that has the enums of the file's Airflow."""
    return sdk_enums if edition.major() == 3 else enums


def _as_stored(value: Any, is_nested: bool = False) -> Any:
    """Airflow 2 stores a tuple within a list or a dict as a list."""
    if edition.major() == 3:
        return value
    if type(value) is dict:
        return {key: _as_stored(item, True) for key, item in value.items()}
    if type(value) is list or (is_nested and isinstance(value, tuple)):
        return [_as_stored(item, True) for item in value]
    return value


def _refuse_query(*arguments: Any, **options: Any) -> NoReturn:
    raise UnsupportedFeature("searching or changing other runs and task instances from a task", "use the REST API")


class DagRun(LoggingMixin, metaclass=unsupported.Model):
    def __init__(self, dag: Any = None, facts: Any = None, *others: Any, **options: Any) -> None:
        if others or options or not isinstance(facts, dict):
            _refuse_query()
        self.dag = dag
        self.dag_id = dag.dag_id
        self.run_id: str = facts["run_id"]
        self.run_type = states().DagRunType(facts["run_type"] or "manual")
        if self.run_type == DagRunType.ASSET_TRIGGERED and edition.major() == 2:
            self.run_type = DagRunType.DATASET_TRIGGERED
        self.conf: dict[str, Any] = facts.get("conf") or {}
        self.state = states().DagRunState.RUNNING
        # Airflow gives pendulum's dates only in the context. Their differences are not plain timedeltas.
        self.logical_date = plain_instant(facts["logical_date"])
        self.data_interval_start = plain_instant(facts["data_interval_start"])
        self.data_interval_end = plain_instant(facts["data_interval_end"])
        self.run_after = plain_instant(facts["run_after"])
        self.start_date = plain_instant(facts["run_start_date"])
        self.end_date: datetime | None = None
        self.clear_number: int = facts.get("clear_number", 0)
        self.triggering_user_name: str | None = facts.get("triggered_by") or None
        self._facts = facts
        if edition.major() == 2:
            self.execution_date = self.logical_date
            self.external_trigger: bool = facts["external_trigger"]

    def __repr__(self) -> str:
        return f"<DagRun {self.dag_id} @ {self.logical_date}: {self.run_id}>"

    @property
    def is_backfill(self) -> bool:
        return self.run_type == DagRunType.BACKFILL_JOB

    @property
    def consumed_asset_events(self) -> list[asset_events.AssetEvent]:
        return asset_events.of_own_run() if self._facts["run_type"] == "asset_triggered" else []

    consumed_dataset_events = consumed_asset_events

    def get_state(self) -> Any:
        return self.state

    def get_dag(self) -> DagLike:
        return self.dag

    def get_task_instances(self, state: Any = None, session: object = None) -> list[TaskInstance]:
        wanted = [state] if isinstance(state, str) else state
        stored = run_states(self.dag_id, self.run_id)["instances"] or ()
        found = (self._instance(each) for each in stored if self.dag.has_task(each["task_id"]))
        return [instance for instance in found if not wanted or instance.state in wanted]

    def get_task_instance(self, task_id: str, session: object = None, *, map_index: int = -1) -> TaskInstance | None:
        return next(
            (ti for ti in self.get_task_instances() if (ti.task_id, ti.map_index) == (task_id, map_index)), None
        )

    def _instance(self, stored: dict[str, Any]) -> TaskInstance:
        task = self.dag.get_task(stored["task_id"])
        instance = TaskInstance(task, self, {**self._facts, **stored, "max_tries": task.retries})
        instance.state = states().TaskInstanceState(stored["state"]) if stored["state"] else None
        instance.start_date = plain_instant(stored.get("start_date"))
        instance.end_date = plain_instant(stored["end_date"])
        return instance

    find = get_previous_dagrun = set_state = staticmethod(_refuse_query)
    __getattr__ = unsupported.refusing("DagRun")


class TaskInstance(LoggingMixin, metaclass=unsupported.Model):
    context: Context

    def __init__(self, task: TaskLike, dag_run: DagRun | None = None, facts: Any = None, **options: Any) -> None:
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
        self.sensing_since = instant(facts.get("sensing_since"))
        self.pokes: int = facts.get("pokes", 0)
        self.is_callback = bool(facts.get("callback"))
        self.state: TaskInstanceState | None = states().TaskInstanceState.RUNNING
        self.start_date = self._first_poke() or timezone.convert_to_utc(timezone.utcnow())
        self.end_date: datetime | None = None
        self.duration: float | None = None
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
        base = self.dag_run._facts.get("base_url") or conf.get("webserver", "base_url").rstrip("/")
        return f"{base}{pages.of_instance(self)}"

    mark_success_url = log_url

    @property
    def key(self) -> TaskInstanceKey:
        return TaskInstanceKey(self.dag_id, self.task_id, self.run_id, self.try_number, self.map_index)

    @property
    def prev_attempted_tries(self) -> int:
        return self.try_number

    @property
    def next_try_number(self) -> int:
        return self.try_number + 1

    @property
    def previous_start_date_success(self) -> datetime | None:
        """Give the start of this task in the last run that succeeded."""
        run = host.call("previous_success")
        if not (run and run["logical_date"]):
            return None
        instances = run_states(self.dag_id, logical_date=run["logical_date"])["instances"] or ()
        starts = (each.get("start_date") for each in instances if each["task_id"] == self.task_id)
        return instant(next(starts, None))

    def render_templates(self, context: Any = None, jinja_env: Any = None) -> TaskLike:
        self.task.render_template_fields(context or self.context, jinja_env)
        return self.task

    def __getattr__(self, name: str) -> Any:
        if name in _FROM_TASK:
            return getattr(self.task, name)
        return unsupported.refusing("TaskInstance")(self, name)

    def current_state(self, session: object = None) -> TaskInstanceState | None:
        stored = self.dag_run.get_task_instance(self.task_id, map_index=self.map_index)
        return stored.state if stored else None

    def _first_poke(self) -> datetime | None:
        """A sensor keeps the start of its first poke, unless Airflow 3 would have rescheduled it."""
        starts_anew = edition.major() == 3 and getattr(self.task, "reschedule", False)
        return None if starts_anew else self.get_first_reschedule_date()

    def get_first_reschedule_date(self, context: object = None) -> datetime | None:
        return self.sensing_since if self.pokes else None

    @staticmethod
    def get_dagrun_state(dag_id: str, run_id: str) -> str | None:
        return run_states(dag_id, run_id)["state"] or None

    @staticmethod
    def get_task_states(
        dag_id: str,
        map_index: int | None = None,
        task_ids: list[str] | None = None,
        task_group_id: str | None = None,
        logical_dates: list[datetime] | None = None,
        run_ids: list[str] | None = None,
    ) -> dict[str, dict[str, str | None]]:
        """Give the states of the named runs' instances, by run id."""
        if not (logical_dates or run_ids):
            _refuse_query()
        runs = [run_states(dag_id, run_id) for run_id in run_ids or ()]
        runs += [run_states(dag_id, logical_date=date) for date in logical_dates or ()]

        def is_wanted(instance: dict[str, Any], run: dict[str, Any]) -> bool:
            if task_ids and instance["task_id"] not in task_ids:
                return False
            if task_group_id and task_group_id not in (run["groups"].get(instance["task_id"]) or ()):
                return False
            return map_index in (None, instance["map_index"])

        return {
            run["run_id"]: {
                each["task_id"] + (f"_{each['map_index']}" if each["map_index"] >= 0 else ""): each["state"] or None
                for each in run["instances"] or ()
                if is_wanted(each, run)
            }
            for run in runs
            if run["run_id"]
        }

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
        if (self.task_id, self.map_index) != (self.dag_run._facts["task_id"], self.dag_run._facts["map_index"]):
            _refuse_query()
        if key == xcom.XCOM_RETURN_KEY:
            host.raise_failure()  # The result may be the fallback of a task that has caught a refusal.
        # The scheduler expands other tasks by the length, and never reads the value.
        length = {"length": len(value)} if is_mappable(value) else {}
        host.call("push_xcom", key=key, value=xcom.encode(_as_stored(value)), **length)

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
        wants_all_of_this_run = map_indexes in (NOTSET, None) and not (elsewhere or include_prior_dates)
        if wants_all_of_this_run and isinstance(task_ids, str) and key:
            other = self.dag_run.dag.task_dict.get(task_ids)
            if other and other.expanded_by:
                return InstanceXComs(task_ids, key) or default
        return pulling.as_airflow_2(query, task_ids, None if map_indexes is NOTSET else map_indexes, default)


RuntimeTaskInstance = RuntimeTaskInstanceProtocol = TaskInstance
DagRunProtocol = DagRun
