"""Gives the flow.Condition of a task whose wait the scheduler watches, with no process and no slot."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from medusa_runtime.describe import classes
from medusa_runtime.files import edition, source
from medusa_runtime.interface import Context, Task, runtime
from medusa_runtime.link import moments

Condition = dict[str, Any]

# In a flow.Condition a timeout of 0 is none.
_SHORTEST_TIMEOUT = 0.001


def _stamp(value: Any, name: str) -> str:
    if not isinstance(value, (datetime, str)):
        raise TypeError(f"{name} must be a datetime, not {value!r:.100}")
    return moments.stamp(runtime().as_datetime(value), name)


def _words(states: Any) -> list[str]:
    return [str(getattr(state, "value", state) or "") for state in states or ()]


def _flag(value: Any) -> bool:
    """A template gives text."""
    return value.strip().lower() not in ("", "false", "0", "none") if isinstance(value, str) else bool(value)


def _is_fixed_span(delta: Any) -> bool:
    """A relativedelta, or a pendulum Duration with months, has a length only from a given date."""
    return isinstance(delta, timedelta) and not (getattr(delta, "months", 0) or getattr(delta, "years", 0))


def _limits(task: Task, times_out_when_deferred: bool = True) -> Condition:
    is_deferred = getattr(task, "deferrable", False) or classes.is_a(task, "DateTimeSensorAsync", "TimeSensorAsync")
    is_endless = math.isinf(task.timeout) or (is_deferred and not times_out_when_deferred)
    return {
        "timeout": 0 if is_endless else max(task.timeout, _SHORTEST_TIMEOUT),
        "soft_fail": bool(task.soft_fail or getattr(task, "never_fail", False)),
    }


def target_time(task: Task, context: Context) -> datetime:
    """Give the instant that a DateTimeSensor, a TimeSensor or a TimeDeltaSensor waits for."""
    if hasattr(task, "delta"):
        due: datetime = context.get("data_interval_end") or context["dag_run"].run_after
        return due + task.delta
    if hasattr(task, "target_datetime"):  # Airflow has fixed the day while the file was imported.
        return runtime().as_datetime(task.target_datetime)
    if isinstance(task.target_time, (str, datetime)):
        return runtime().as_datetime(task.target_time)
    zone = task.dag.timezone
    today = (getattr(context["ti"], "sensing_since", None) or datetime.now(zone)).astimezone(zone).date()
    aware: datetime = runtime().timezone.make_aware(
        datetime.combine(today, task.target_time.replace(tzinfo=None)), zone
    )
    return aware


def _until(task: Task, context: Context) -> Condition:
    return {"until": moments.stamp(target_time(task, context), "target_time"), **_limits(task, False)}


def _after_due(task: Task, context: Context) -> Condition:
    if _is_fixed_span(task.delta):
        return {"after_due": task.delta.total_seconds(), **_limits(task)}
    return {**_until(task, context), **_limits(task)}


def _pause(task: Task, context: Context) -> Condition:
    return {"for": max(task.time_to_wait.total_seconds(), 0)}


def external_task_ids(task: Task) -> list[str]:
    ids = task.external_task_ids or ()
    return [ids] if isinstance(ids, str) else [str(each) for each in ids]


def _dates_need_context(task: Task) -> bool:
    return bool(task.execution_date_fn or (task.execution_delta and not _is_fixed_span(task.execution_delta)))


def _external(task: Task, context: Context) -> Condition:
    external: dict[str, Any] = {
        "dag_id": str(task.external_dag_id),
        "task_ids": external_task_ids(task),
        "group_id": str(task.external_task_group_id or ""),
        "allowed": _words(task.allowed_states),
        "failed": _words(task.failed_states),
        "skipped": _words(getattr(task, "skipped_states", ())),
        "check_existence": bool(task.check_existence),
    }
    if _dates_need_context(task):
        dates = task._get_dttm_filter(context)
        if not dates:
            return {"for": 0}
        external["dates"] = [_stamp(date, "what execution_date_fn returns") for date in dates]
    else:
        external["delta"] = task.execution_delta.total_seconds() if task.execution_delta else 0
    return {"external": external, **_limits(task)}


def _given_date(task: Task) -> Any:
    """The argument was execution_date before Airflow 2.9, and for a marker before Airflow 3."""
    return vars(task).get("logical_date", vars(task).get("execution_date"))


def _marker(task: Task, context: Context) -> Condition:
    marker = {
        "dag_id": str(task.external_dag_id),
        "task_id": str(task.external_task_id),
        "logical_date": _stamp(_given_date(task), "logical_date"),
        "depth": task.recursion_depth,
    }
    return {"marker": marker}


def _is_dated_now(task: Task) -> bool:
    """Only Airflow 3, and only when it is given None, makes a run with no logical date."""
    date = _given_date(task)
    return classes.is_unset(date) or (not date and edition.major() == 2)


def _conf(conf: Any) -> dict[str, Any] | None:
    try:
        conf = json.loads(conf if conf and isinstance(conf, str) else json.dumps(conf or None, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise ValueError(f"conf must be JSON serializable: {error}") from None
    if not isinstance(conf, (dict, type(None))):
        raise ValueError(f"conf must be a dict, not {type(conf).__name__}")
    return conf


def launch(task: Task) -> dict[str, Any]:
    """Give the flow.Launch of a TriggerDagRunOperator."""
    date = datetime.now(moments.utc) if _is_dated_now(task) else _given_date(task)
    described = {
        "dag_id": str(task.trigger_dag_id),
        "run_id": str(task.trigger_run_id or ""),
        "logical_date": date and _stamp(date, "logical_date"),
        "conf": _conf(task.conf),
        "reset": bool(task.reset_dag_run),
        "skip_existing": _flag(getattr(task, "skip_when_already_exists", False)),
        "fail_if_paused": bool(getattr(task, "fail_when_dag_is_paused", False)),
        "wait": _flag(task.wait_for_completion),
        "allowed": _words(task.allowed_states),
        "failed": _words(task.failed_states),
    }
    return {name: value for name, value in described.items() if value}


# For each operator: its condition, and whether that depends on the run or the clock even with no template.
OPERATORS: dict[str, tuple[Callable[[Task, Context], Condition], Callable[[Task], bool]]] = {
    **dict.fromkeys(("DateTimeSensor", "DateTimeSensorAsync"), (_until, lambda task: False)),
    **dict.fromkeys(("TimeSensor", "TimeSensorAsync"), (_until, lambda task: True)),
    **dict.fromkeys(
        ("TimeDeltaSensor", "TimeDeltaSensorAsync"), (_after_due, lambda task: not _is_fixed_span(task.delta))
    ),
    "WaitSensor": (_pause, lambda task: False),
    "ExternalTaskSensor": (_external, _dates_need_context),
    "ExternalTaskMarker": (_marker, lambda task: False),
    "TriggerDagRunOperator": (lambda task, context: {"launch": launch(task)}, _is_dated_now),
}


def needs_python(task: Task) -> bool:
    """Say whether a task has an argument that only its own code acts on."""
    if not classes.is_a(task, "TriggerDagRunOperator"):
        return False
    if getattr(task, "note", None):
        source.warn_ignored("note", source.line_of(task))
    start = getattr(task, "run_after", None)
    return bool(getattr(task, "python_callable", None) or (start and not classes.is_unset(start)))


def varies(task: Task, known: type) -> bool:
    return OPERATORS[known.__name__][1](task)


def condition(task: Task, known: type, context: Context) -> Condition:
    """Give what a task, whose templates have been rendered, waits for."""
    return OPERATORS[known.__name__][0](task, context)


def timeout_spans_tries(task: Task) -> bool:
    """Only Airflow 2 counts a sensor's timeout from its first try, and only if the sensor is rescheduled."""
    return edition.major() == 2 and classes.argument(task, "mode") == "reschedule"
