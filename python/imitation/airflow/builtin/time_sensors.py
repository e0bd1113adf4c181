"""Sensors that wait for a time."""

from __future__ import annotations

import time as clock
from collections.abc import Sequence
from datetime import datetime, time, timedelta
from typing import Any

from airflow.builtin.sensor import BaseSensorOperator
from airflow.services import timezone

from medusa_runtime.describe import waits


class _ClockSensor(BaseSensorOperator):
    def __init__(
        self,
        *,
        deferrable: bool = False,
        start_from_trigger: bool = False,
        end_from_trigger: bool = False,
        trigger_kwargs: Any = None,
        **arguments: Any,
    ) -> None:
        """The trigger's arguments only spare Airflow a worker, which this wait never has."""
        self.deferrable = deferrable or self.deferrable
        super().__init__(deferrable=self.deferrable, **arguments)
        self.end_from_trigger = end_from_trigger

    def poke(self, context: Any) -> bool:
        return timezone.utcnow() > waits.target_time(self, context)

    def execute_complete(self, context: Any, event: Any = None) -> None:
        """Subclasses that defer resume here."""


class DateTimeSensor(_ClockSensor):
    template_fields: Sequence[str] = ("target_time",)

    def __init__(self, *, target_time: str | datetime, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.target_time = target_time.isoformat() if isinstance(target_time, datetime) else target_time


class TimeDeltaSensor(_ClockSensor):
    def __init__(self, *, delta: timedelta, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.delta = delta


class TimeSensor(_ClockSensor):
    """Waits for a time of the day on which it starts, in the DAG's zone."""

    def __init__(self, *, target_time: time, **arguments: Any) -> None:
        super().__init__(**arguments)
        if not isinstance(target_time, time):
            raise TypeError(f"target_time must be a datetime.time, not {target_time!r}")
        self.target_time = target_time


class DateTimeSensorAsync(DateTimeSensor):
    deferrable = True


class TimeDeltaSensorAsync(TimeDeltaSensor):
    deferrable = True


class TimeSensorAsync(TimeSensor):
    deferrable = True


class WaitSensor(BaseSensorOperator):
    def __init__(self, *, time_to_wait: timedelta | int, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.time_to_wait = time_to_wait if isinstance(time_to_wait, timedelta) else timedelta(minutes=time_to_wait)

    def execute(self, context: Any) -> None:
        clock.sleep(max(self.time_to_wait.total_seconds(), 0))
