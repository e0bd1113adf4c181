"""Calls an operator's execute, and resumes it each time that it defers."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from airflow.execution.asset_events import call_yielding
from airflow.execution.context import Context
from airflow.execution.pauses import TaskDeferred
from airflow.graph.operator import BaseOperator

from medusa_runtime.describe import triggers


def execute(task: BaseOperator, context: Context) -> Any:
    step: Callable[[], Any] = functools.partial(call_yielding, task.execute, context)
    if triggers.starts_from_trigger(task):
        step = functools.partial(triggers.defer_at_start, task)
    while True:
        try:
            return step()
        except TaskDeferred as raised:
            deferred = raised
        resumption = triggers.wait(deferred, context["ti"])
        if resumption.ends_task():
            return resumption.end_task(context)
        step = functools.partial(task.resume_execution, resumption.method, resumption.arguments, context)
