"""Waits for the trigger of a task that has deferred. The trigger runs in the task's own process."""

from __future__ import annotations

import importlib
import logging
import traceback
from dataclasses import dataclass
from typing import Any

from medusa_runtime.describe import classes
from medusa_runtime.interface import Context, Task, runtime

log = logging.getLogger("medusa")


@dataclass
class Resumption:
    """The arguments of resume_execution. A failure is told as Airflow's triggerer tells it."""

    method: str
    arguments: dict[str, Any]

    def ends_task(self) -> bool:
        return classes.is_a(self.arguments.get("event"), "BaseTaskEndEvent")

    def end_task(self, context: Context) -> None:
        """Act on an event that ends the task without resuming its operator."""
        event = self.arguments["event"]
        for key, value in (event.xcoms or {}).items():
            context["ti"].xcom_push(key, value)
        if event.task_instance_state == "skipped":
            raise runtime().exceptions.AirflowSkipException("the trigger skipped the task")
        if event.task_instance_state == "failed":
            raise runtime().exceptions.AirflowFailException("the trigger failed the task")


def starts_from_trigger(task: Task) -> bool:
    return bool(getattr(task, "start_from_trigger", False) and task.start_trigger_args)


def defer_at_start(task: Task) -> None:
    """Do what Airflow's scheduler does in place of calling execute."""
    start = task.start_trigger_args
    module, _, name = start.trigger_cls.rpartition(".")
    trigger = getattr(importlib.import_module(module), name)(**start.trigger_kwargs or {})
    task.defer(trigger=trigger, method_name=start.next_method, kwargs=start.next_kwargs, timeout=start.timeout)


def wait(deferred: Any, task_instance: Any, time_left: float | None = None) -> Resumption:
    """Run the trigger of a TaskDeferred. time_left is what remains of the task's execution_timeout."""
    import asyncio  # It is slow to import, and few tasks defer.

    log.info("Waiting for %s", type(deferred.trigger).__name__)
    deferred.trigger.task_instance = task_instance
    own_limit = deferred.timeout.total_seconds() if hasattr(deferred.timeout, "total_seconds") else deferred.timeout
    timeout = min((limit for limit in (own_limit, time_left) if limit is not None), default=None)
    return asyncio.run(_wait(deferred, timeout))


async def _wait(deferred: Any, timeout: float | None) -> Resumption:
    import asyncio

    running = asyncio.ensure_future(_first_event(deferred.trigger))
    done, _ = await asyncio.wait([running], timeout=timeout)
    if not done:
        return Resumption("__fail__", {"error": "Trigger timeout"})
    try:
        event = running.result()
    except Exception:
        return Resumption("__fail__", {"error": "Trigger failure", "traceback": traceback.format_exc().splitlines()})
    payload = event if classes.is_a(event, "BaseTaskEndEvent") else event.payload
    return Resumption(deferred.method_name, {**(deferred.kwargs or {}), "event": payload})


async def _first_event(trigger: Any) -> Any:
    try:
        async for event in trigger.run():
            return event
        raise RuntimeError(f"{type(trigger).__name__} ended without an event")
    finally:
        try:
            await trigger.cleanup()
        except Exception:
            log.exception("The trigger's cleanup failed")
