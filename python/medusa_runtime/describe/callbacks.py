"""The callbacks and mails that a DAG or a task has."""

from __future__ import annotations

import logging
from typing import Any

from medusa_runtime.describe import classes, reports
from medusa_runtime.files import edition, problems, source
from medusa_runtime.interface import DAG, Instance, Report, Task
from medusa_runtime.link import host, mail


def functions(owner: DAG | Task, event: str) -> list[Any]:
    given = getattr(owner, "sla_miss_callback" if event == "sla_miss" else f"on_{event}_callback", None)
    return list(given) if isinstance(given, (list, tuple, set)) else [given] if given else []


def events(owner: DAG | Task) -> list[str]:
    """Give the flow.Events that have a callback."""
    possible = ["success", "failure"]
    if not classes.is_a(owner, "DAG"):
        possible += ["retry", "skipped"]
    elif edition.major() == 2:
        possible += ["sla_miss"]
    found = {event: functions(owner, event) for event in possible}
    for event, listed in found.items():
        for function in listed:
            if not callable(function):
                message = f"a {event} callback is a {type(function).__name__}, which cannot be called"
                source.warn(message, source.line_of(owner))
    return [event for event in possible if found[event]]


def alerts(task: Task) -> dict[str, Any] | None:
    to = mail.get_email_address_list(task.email) if task.email else None
    if not to:
        return None
    return {"to": to, "on_failure": bool(task.email_on_failure), "on_retry": bool(task.email_on_retry)}


def secure_outcome(task: Task, report: Report) -> None:
    """Report how a task's work has ended, if callbacks come next. The outcome then stands even if they are cut short."""
    if report["state"] in ("success", "skipped") and functions(task, report["state"]):
        host.call("report", **report, before_callbacks=True)


def call_each(instance: Instance, owner: DAG | Task, event: str, *arguments: Any) -> list[str]:
    """Call every callback, whatever the others do. Give what went wrong."""
    faults = []
    for function in functions(owner, event):
        name = getattr(function, "__name__", type(function).__name__)
        logging.getLogger("medusa").info("Calling the %s callback %s", event, name)
        try:
            instance.call(function, *arguments)
        except (Exception, SystemExit, host.TaskAPIError) as error:
            reports.print_failure(error)
            faults.append(f"{name} raised {problems.message(error)}")
    return faults
