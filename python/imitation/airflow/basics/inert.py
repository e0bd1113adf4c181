"""Names that files build on, and that need no behaviour here."""

from __future__ import annotations

from typing import NamedTuple, TypeVar

__all__ = ["ID_LEN", "MAX_XCOM_SIZE", "BaseOperatorLink", "TaskInstanceKey", "apply_defaults"]

T = TypeVar("T")

ID_LEN = 250
# Providers cut their results to this.
MAX_XCOM_SIZE = 49344


def apply_defaults(func: T) -> T:
    """Airflow 1.10's way to ask for default_args, which every operator now gets."""
    return func


class TaskInstanceKey(NamedTuple):
    dag_id: str
    task_id: str
    run_id: str
    try_number: int = 1
    map_index: int = -1


class BaseOperatorLink:
    """A link on a task's page. None is shown."""
