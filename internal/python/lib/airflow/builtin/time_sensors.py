"""Sensors that wait for a time."""

from __future__ import annotations

import time as clock
from collections.abc import Mapping, Sequence
from datetime import datetime, time, timedelta
from typing import Any

from airflow.builtin.sensor import BaseSensorOperator
from airflow.core import timezone
from airflow.core.waiting import Condition, Waiting, is_fixed_span


class _ClockSensor(Waiting, BaseSensorOperator):
    # Once it has deferred, Airflow applies a timeout to only some of these.
    _times_out_when_deferred = False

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
        if self.deferrable and not self._times_out_when_deferred:
            self.timeout = float("inf")

    def _target(self, context: Mapping[str, Any]) -> datetime:
        raise NotImplementedError

    def wait_condition(self, context: Mapping[str, Any]) -> Condition:
        return {"until": self._target(context).astimezone(timezone.utc).isoformat(), **self._limits()}

    def poke(self, context: Any) -> bool:
        return timezone.utcnow() > self._target(context)

    def execute_complete(self, context: Any, event: Any = None) -> None:
        """Subclasses that defer resume here."""


class DateTimeSensor(_ClockSensor):
    template_fields: Sequence[str] = ("target_time",)

    def __init__(self, *, target_time: str | datetime, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.target_time = target_time.isoformat() if isinstance(target_time, datetime) else target_time

    def _target(self, context: Mapping[str, Any]) -> datetime:
        return timezone.parse(str(self.target_time))


class TimeDeltaSensor(_ClockSensor):
    _times_out_when_deferred = True

    def __init__(self, *, delta: timedelta, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.delta = delta

    def needs_context(self) -> bool:
        return not is_fixed_span(self.delta)

    def wait_condition(self, context: Mapping[str, Any]) -> Condition:
        if self.needs_context():
            return super().wait_condition(context)
        return {"after_due": self.delta.total_seconds(), **self._limits()}

    def _target(self, context: Mapping[str, Any]) -> datetime:
        due: datetime = context.get("data_interval_end") or context["dag_run"].run_after
        return due + self.delta


class TimeSensor(_ClockSensor):
    """Waits for a time of the day on which it starts, in the DAG's zone."""

    def __init__(self, *, target_time: time, **arguments: Any) -> None:
        super().__init__(**arguments)
        if not isinstance(target_time, time):
            raise TypeError(f"target_time must be a datetime.time, not {target_time!r}")
        self.target_time = target_time

    def needs_context(self) -> bool:
        return True

    def _target(self, context: Mapping[str, Any]) -> datetime:
        zone = self.dag.timezone
        today = (context["ti"].sensing_since or timezone.utcnow()).astimezone(zone).date()
        return timezone.make_aware(datetime.combine(today, self.target_time.replace(tzinfo=None)), zone)


class DateTimeSensorAsync(DateTimeSensor):
    deferrable = True


class TimeDeltaSensorAsync(TimeDeltaSensor):
    deferrable = True


class TimeSensorAsync(TimeSensor):
    deferrable = True


class WaitSensor(Waiting, BaseSensorOperator):
    def __init__(self, *, time_to_wait: timedelta | int, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.time_to_wait = time_to_wait if isinstance(time_to_wait, timedelta) else timedelta(minutes=time_to_wait)

    def wait_condition(self, context: Mapping[str, Any]) -> Condition:
        return {"for": max(self.time_to_wait.total_seconds(), 0)}

    def execute(self, context: Any) -> None:
        clock.sleep(self.wait_condition(context)["for"])
