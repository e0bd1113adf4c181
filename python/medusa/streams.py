"""Tasks that run until they are stopped."""

from __future__ import annotations

from typing import TypeVar

from medusa._airflow import BaseOperator, XComArg
from medusa_runtime.describe import classes, marks

T = TypeVar("T", bound="BaseOperator | XComArg")


def streaming(task: T) -> T:
    """Keep a task out of its DAG's runs. `medusa streams start` starts it, and it is restarted whenever it ends."""
    operator = getattr(task, "operator", task) if isinstance(task, XComArg) else task
    if not classes.is_a(operator, "BaseOperator", "MappedOperator"):
        advice = "; call it to make one" if callable(task) else ""
        raise TypeError(f"streaming() takes one task, not {task!r:.100}{advice}")
    marks.make_streaming(operator)
    return task
