"""The exceptions by which a task pauses, and those that end its pause badly."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Any

from airflow.basics.exceptions import AirflowException
from airflow.services import timezone


class AirflowRescheduleException(AirflowException):
    """Gives the slot back. The task starts again at a later time, and spends no try."""

    def __init__(self, reschedule_date: datetime) -> None:
        super().__init__(f"to be rescheduled at {reschedule_date}")
        self.reschedule_date = reschedule_date


class TaskDeferred(BaseException):
    """Asks that a method be called once a trigger has fired."""

    def __init__(
        self, *, trigger: Any, method_name: str, kwargs: dict[str, Any] | None = None, timeout: Any = None
    ) -> None:
        super().__init__()
        self.trigger = trigger
        self.method_name = method_name
        self.kwargs = kwargs
        self.timeout: timedelta | None = None if timeout is None else timezone.as_timedelta(timeout, "timeout")


class TaskDeferralError(AirflowException):
    """The trigger failed."""


class TaskDeferralTimeout(AirflowException):
    """The trigger did not fire in time."""
