"""Schedules. Each describes itself as a timetable.Spec, and Go works out the dates."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timedelta, tzinfo
from typing import Any

from airflow.core import edition, source
from airflow.core import timezone as zones
from airflow.core.assets import is_asset_schedule
from airflow.core.configuration import conf
from airflow.core.exceptions import AirflowTimetableInvalid, UnsupportedFeature

Spec = dict[str, Any]

_ABSOLUTE_FIELDS = ("year", "month", "day", "weekday", "hour", "minute", "second", "microsecond")


def _delta(delta: Any) -> Spec:
    months = 12 * getattr(delta, "years", 0) + getattr(delta, "months", 0)
    if isinstance(delta, timedelta):
        # pendulum's Duration counts a year as 365 days and a month as 30.
        calendar_days = 365 * getattr(delta, "years", 0) + 30 * getattr(delta, "months", 0)
        return {"months": months, "seconds": delta.total_seconds() - calendar_days * 86400}
    if not hasattr(delta, "normalized"):
        raise AirflowTimetableInvalid(
            f"{delta!r} is not a cron expression, a timedelta, a relativedelta or a timetable"
        )
    if any(getattr(delta, name) is not None for name in _ABSOLUTE_FIELDS):
        raise UnsupportedFeature(f"the schedule {delta!r}, which names a point in time", "use a cron expression")
    delta = delta.normalized()
    clock = timedelta(hours=delta.hours, minutes=delta.minutes, seconds=delta.seconds, microseconds=delta.microseconds)
    return {"months": months, "days": delta.days, "seconds": clock.total_seconds()}


def _zone(zone: str | tzinfo) -> str:
    if isinstance(zone, str):
        return "UTC" if zone.lower() == "utc" else zone
    return zones.zone_name(zone)


def _window(interval: Any, run_immediately: Any) -> Spec:
    if run_immediately:
        source.warn_ignored("run_immediately")
    return {"window": _delta(interval)} if interval else {}


class Timetable:
    _spec: Spec

    def spec(self) -> Spec:
        for cls in type(self).__mro__:
            if cls.__module__ != __name__ and any(
                callable(value) and not name.startswith("__") for name, value in vars(cls).items()
            ):
                raise UnsupportedFeature(
                    f"custom timetables such as {cls.__name__}", "use cron or a built-in timetable"
                )
        return self._spec


class NullTimetable(Timetable):
    _spec = {"kind": "none"}


class OnceTimetable(Timetable):
    _spec = {"kind": "once"}


class ContinuousTimetable(Timetable):
    _spec = {"kind": "continuous"}


class CronDataIntervalTimetable(Timetable):
    def __init__(self, cron: str, timezone: str | tzinfo) -> None:
        self._spec = {"kind": "cron", "intervals": True, "crons": [cron], "timezone": _zone(timezone)}


class DeltaDataIntervalTimetable(Timetable):
    def __init__(self, delta: Any) -> None:
        self._spec = {"kind": "delta", "intervals": True, "delta": _delta(delta)}


class MultipleCronTriggerTimetable(Timetable):
    def __init__(self, *crons: str, timezone: str | tzinfo, interval: Any = None, run_immediately: Any = False) -> None:
        self._spec = {"kind": "cron", "crons": crons, "timezone": _zone(timezone), **_window(interval, run_immediately)}


class CronTriggerTimetable(MultipleCronTriggerTimetable):
    def __init__(self, cron: str, **options: Any) -> None:
        super().__init__(cron, **options)


class DeltaTriggerTimetable(Timetable):
    def __init__(self, delta: Any, *, interval: Any = None, run_immediately: Any = False) -> None:
        self._spec = {"kind": "delta", "delta": _delta(delta), **_window(interval, run_immediately)}


class EventsTimetable(Timetable):
    def __init__(
        self,
        event_dates: Iterable[datetime],
        restrict_to_events: bool = False,
        presorted: bool = False,
        description: str | None = None,
    ) -> None:
        if restrict_to_events:
            source.warn_ignored("restrict_to_events")
        events = sorted(set(filter(None, map(zones.convert_to_utc, event_dates))))
        self._spec = {"kind": "events", "events": [event.isoformat() for event in events]}


def for_schedule(schedule: Any, zone: str) -> Timetable:
    """Give the timetable that a DAG's `schedule` stands for."""

    def makes_intervals(kind: str) -> bool:
        return edition.major() == 2 or conf.getboolean("scheduler", f"create_{kind}_data_intervals", fallback=False)

    if isinstance(schedule, Timetable):
        return schedule
    if schedule is None or schedule == []:
        return NullTimetable()
    if is_asset_schedule(schedule):
        return NullTimetable()
    if not isinstance(schedule, str):
        return DeltaDataIntervalTimetable(schedule) if makes_intervals("delta") else DeltaTriggerTimetable(schedule)
    if schedule == "@once":
        return OnceTimetable()
    if schedule == "@continuous":
        return ContinuousTimetable()
    if makes_intervals("cron"):
        return CronDataIntervalTimetable(schedule, zone)
    return CronTriggerTimetable(schedule, timezone=zone)
