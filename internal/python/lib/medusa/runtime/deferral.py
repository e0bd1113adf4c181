"""Calls an operator's execute. Where that defers, the trigger runs here, in the task's own process."""

from __future__ import annotations

import functools
import importlib
import logging
import traceback
from collections.abc import Callable
from typing import Any

from airflow.core.asset_events import call_yielding
from airflow.core.context import Context
from airflow.core.exceptions import AirflowFailException, AirflowSkipException
from airflow.core.operator import BaseOperator
from airflow.core.pauses import TaskDeferred
from airflow.core.triggers import BaseTaskEndEvent, TriggerEvent

log = logging.getLogger("medusa")


def execute(task: BaseOperator, context: Context) -> Any:
    step: Callable[[], Any] = functools.partial(call_yielding, task.execute, context)
    if task.start_from_trigger and task.start_trigger_args:
        step = functools.partial(_start_from_trigger, task)
    while True:
        try:
            return step()
        except TaskDeferred as raised:
            deferred = raised
        step = _after(deferred, task, context)


def _start_from_trigger(task: BaseOperator) -> None:
    start = task.start_trigger_args
    module, _, name = start.trigger_cls.rpartition(".")
    trigger = getattr(importlib.import_module(module), name)(**start.trigger_kwargs or {})
    task.defer(trigger=trigger, method_name=start.next_method, kwargs=start.next_kwargs, timeout=start.timeout)


def _after(deferred: TaskDeferred, task: BaseOperator, context: Context) -> Callable[[], Any]:
    """Wait for the trigger, and give the task's next step."""
    import asyncio  # It is slow to import, and few tasks defer.

    log.info("Waiting for %s", type(deferred.trigger).__name__)
    deferred.trigger.task_instance = context["ti"]
    method, arguments = asyncio.run(_wait(deferred))
    if isinstance(event := arguments.get("event"), BaseTaskEndEvent):
        return functools.partial(_end, event, context)
    return functools.partial(task.resume_execution, method, arguments, context)


async def _wait(deferred: TaskDeferred) -> tuple[str, dict[str, Any]]:
    """Give the arguments of resume_execution, which is told of a failure as Airflow's triggerer tells it."""
    import asyncio

    timeout = None if deferred.timeout is None else deferred.timeout.total_seconds()
    running = asyncio.ensure_future(_first_event(deferred.trigger))
    if not (await asyncio.wait([running], timeout=timeout))[0]:
        return "__fail__", {"error": "Trigger timeout"}
    try:
        event = running.result()
    except Exception:
        return "__fail__", {"error": "Trigger failure", "traceback": traceback.format_exc().splitlines()}
    payload = event if isinstance(event, BaseTaskEndEvent) else event.payload
    return deferred.method_name, {**(deferred.kwargs or {}), "event": payload}


async def _first_event(trigger: Any) -> TriggerEvent:
    try:
        event: TriggerEvent
        async for event in trigger.run():
            return event
        raise RuntimeError(f"{type(trigger).__name__} ended without an event")
    finally:
        try:
            await trigger.cleanup()
        except Exception:
            log.exception("The trigger's cleanup failed")


def _end(event: BaseTaskEndEvent, context: Context) -> None:
    for key, value in (event.xcoms or {}).items():
        context["ti"].xcom_push(key, value)
    if event.task_instance_state == "skipped":
        raise AirflowSkipException("the trigger skipped the task")
    if event.task_instance_state == "failed":
        raise AirflowFailException("the trigger failed the task")
