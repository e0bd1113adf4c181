"""Calls the callbacks of a task or a DAG, and says which of them a definition has."""

from __future__ import annotations

import builtins
import contextlib
import logging
import sys
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

from airflow.builtin.mail import get_email_address_list
from airflow.core import edition, exceptions, source, templating, timezone
from airflow.core.asset_events import call_yielding
from airflow.core.context import Context
from airflow.core.dag import DAG
from airflow.core.instances import states
from airflow.core.instances import instant
from airflow.core.operator import BaseOperator
from medusa.runtime import preparation, problems

log = logging.getLogger("medusa")


def _functions(owner: DAG | BaseOperator, event: str) -> list[Any]:
    given = getattr(owner, "sla_miss_callback" if event == "sla_miss" else f"on_{event}_callback")
    return list(given) if isinstance(given, (list, tuple, set)) else [given] if given else []


def events(owner: DAG | BaseOperator) -> list[str]:
    """Give the flow.Events that have a callback."""
    possible = ["success", "failure"]
    if isinstance(owner, BaseOperator):
        possible += ["retry", "skipped"]
    elif edition.major() == 2:
        possible += ["sla_miss"]
    for event in possible:
        for function in _functions(owner, event):
            if not callable(function):
                source.warn(f"a {event} callback is a {type(function).__name__}, which cannot be called", owner._line)
    return [event for event in possible if _functions(owner, event)]


def alerts(task: BaseOperator) -> dict[str, Any] | None:
    if to := get_email_address_list(task.email):
        return {"to": to, "on_failure": bool(task.email_on_failure), "on_retry": bool(task.email_on_retry)}
    return None


def call_each(owner: DAG | BaseOperator, event: str, *arguments: Any) -> list[str]:
    """Call every callback, whatever the others do. Give what went wrong."""
    faults = []
    for function in _functions(owner, event):
        name = getattr(function, "__name__", type(function).__name__)
        log.info("Calling the %s callback %s", event, name)
        try:
            call_yielding(function, *arguments)
        except (Exception, SystemExit) as error:
            print(problems.for_log(error), end="", file=sys.stderr)
            faults.append(f"{name} raised {problems.message(error)}")
    return faults


def carry_out(task: BaseOperator, facts: dict[str, Any]) -> dict[str, Any]:
    """Carry out a flow.Callback, and give the flow.Report."""
    callback = facts["callback"]
    values = preparation.open_context(task, facts)
    _tell_outcome(values, callback)
    _render_what_can_be(values)
    arguments = _missed_sla(values) if callback["event"] == "sla_miss" else [values]
    faults = call_each(task.dag if callback.get("of_dag") else values["task"], callback["event"], *arguments)
    return {"state": "failed", "message": "; ".join(faults)} if faults else {"state": "success"}


def _tell_outcome(values: Context, callback: dict[str, Any]) -> None:
    instance, run = values["ti"], values["dag_run"]
    instance.state = states().TaskInstanceState(callback["state"]) if callback["state"] else None
    run.state = states().DagRunState(callback["run_state"] or "running")
    start, end = instant(callback["start_date"]), instant(callback["end_date"])
    instance.start_date, instance.end_date = start, end
    instance.duration = end.timestamp() - start.timestamp() if start and end else None
    if callback.get("of_dag") and callback["event"] != "sla_miss":
        run.start_date, run.end_date = start or run.start_date, end
    if callback.get("reason"):
        values["reason"] = callback["reason"]
    if callback.get("exception"):
        values["exception"] = _exception(callback["exception"])


def _exception(line: str) -> BaseException:
    """Make an exception of the name and the text that a failed attempt left, as that process is gone."""
    name, _, text = line.partition(": ")
    if not (name.isidentifier() and name[0].isupper()):
        return exceptions.AirflowException(line)
    known: Any = getattr(exceptions, name, None) or getattr(builtins, name, None)
    base = known if isinstance(known, type) and issubclass(known, BaseException) else Exception
    error: BaseException
    try:
        if base is known and str(error := base(text)) == text:
            return error
    except TypeError:  # It takes more than a text.
        base = Exception
    error = type(name, (base,), {"__str__": lambda self: text, "__module__": "builtins"})(text)
    return error


def _render_what_can_be(values: Context) -> None:
    """A template may be the very reason that the task failed."""

    @contextlib.contextmanager
    def tolerating(what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            log.warning("The callback sees %s as the file gave it: %s", what, problems.message(error))

    if values["ti"].map_index >= 0:
        with tolerating("the mapped task"):
            preparation.unmap(values)
    task = values["task"]
    for name in templating.field_names(task):
        with tolerating(name):
            setattr(task, name, task.render_template(getattr(task, name), values))


def _missed_sla(values: Context) -> Sequence[Any]:
    """Give (dag, task_list, blocking_task_list, slas, blocking_tis)."""
    instance = values["ti"]
    date = values["execution_date"]
    miss = SimpleNamespace(
        dag_id=instance.dag_id,
        task_id=instance.task_id,
        execution_date=date,
        timestamp=timezone.utcnow(),
        description=None,
        email_sent=False,
        notification_sent=False,
    )
    listing = f"{instance.task_id} on {date.isoformat()}"
    return values["dag"], listing, listing, [miss], [instance]
