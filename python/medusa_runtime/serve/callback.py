"""Carries out a flow.Callback: an attempt that calls the callbacks of a DAG, or of a task that could not call its own."""

from __future__ import annotations

import builtins
import contextlib
import logging
from collections.abc import Iterator, Sequence
from datetime import datetime
from types import SimpleNamespace
from typing import Any

from medusa_runtime.describe import callbacks, classes, templates
from medusa_runtime.files import problems
from medusa_runtime.interface import Context, Instance, Report, runtime
from medusa_runtime.link import host, moments

log = logging.getLogger("medusa")


def carry_out(instance: Instance, callback: dict[str, Any]) -> Report:
    values, event = instance.context, callback["event"]
    _tell_outcome(instance, callback)
    with instance.as_current():
        _render_what_can_be(instance)
        arguments = _missed_sla(values) if event == "sla_miss" else [values]
        owner = values["dag"] if callback.get("of_dag") else instance.task
        faults = callbacks.call_each(instance, owner, event, *arguments)
    return {"state": "failed", "message": "; ".join(faults)} if faults else {"state": "success"}


def _tell_outcome(instance: Instance, callback: dict[str, Any]) -> None:
    instance.set_outcome(callback)
    values = instance.context
    if callback.get("of_dag") and callback["event"] != "sla_miss":
        run = values["dag_run"]
        run.start_date = moments.plain_instant(callback["start_date"]) or run.start_date
        run.end_date = moments.plain_instant(callback["end_date"])
    if callback.get("reason"):
        values["reason"] = callback["reason"]
    if callback.get("exception"):
        values["exception"] = _exception(callback["exception"])


def _exception(line: str) -> BaseException:
    """Make an exception of the name and the text that a failed attempt left, as that process is gone."""
    name, _, text = line.partition(": ")
    error: BaseException
    if not (name.isidentifier() and name[0].isupper()):
        error = runtime().exceptions.AirflowException(line)
        return error
    known: Any = getattr(runtime().exceptions, name, None) or getattr(builtins, name, None)
    base = known if isinstance(known, type) and issubclass(known, BaseException) else Exception
    try:
        error = base(text)
        if base is known and str(error) == text:
            return error
    except TypeError:  # It takes more than a text.
        base = Exception
    error = type(name, (base,), {"__str__": lambda self: text, "__module__": "builtins"})(text)
    return error


@contextlib.contextmanager
def _tolerating(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        host.forgive(error)
        log.warning("The callback sees %s as the file gave it: %s", what, problems.message(error))


def _render_what_can_be(instance: Instance) -> None:
    """A template may be the very reason that the task failed."""
    task = instance.task
    if classes.is_mapped(task):
        if instance.context["ti"].map_index >= 0:
            with _tolerating("the mapped task"):
                instance.render()
        return
    for name in templates.field_names(task):
        with _tolerating(name):
            setattr(task, name, task.render_template(getattr(task, name), instance.context))


def _missed_sla(values: Context) -> Sequence[Any]:
    """Give (dag, task_list, blocking_task_list, slas, blocking_tis)."""
    instance, date = values["ti"], values["logical_date"]
    miss = SimpleNamespace(
        dag_id=instance.dag_id,
        task_id=instance.task_id,
        execution_date=date,
        timestamp=datetime.now(moments.utc),
        description=None,
        email_sent=False,
        notification_sent=False,
    )
    listing = f"{instance.task_id} on {date.isoformat()}"
    return values["dag"], listing, listing, [miss], [instance]
