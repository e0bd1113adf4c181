"""Schedules. Each describes itself as a timetable.Spec, and Go works out the dates."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timedelta, tzinfo
from typing import Any

from airflow.core import edition, source
from airflow.core import timezone as zones
from airflow.core.assets import AssetAll, BaseAsset
from airflow.core.configuration import conf
from airflow.core.exceptions import AirflowTimetableInvalid, UnsupportedFeature
from airflow.core.instances import stamp
from airflow.core.recurrence import CronMixin, DeltaMixin, Intervals, Triggers
from airflow.core.timetable_base import DagRunInfo, DataInterval, Spec, TimeRestriction, Timetable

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


def _window(interval: Any, run_immediately: Any) -> Spec:
    if run_immediately:
        source.warn_ignored("run_immediately")
    return {"window": _delta(interval)} if interval else {}


class _Instants(Timetable):
    periodic = False

    def infer_manual_data_interval(self, *, run_after: datetime) -> DataInterval:
        return DataInterval.exact(run_after)

    def _dates(self, restriction: TimeRestriction) -> Iterable[datetime]:
        return ()

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        last, (earliest, latest, _) = last_automated_data_interval, restriction
        for at in self._dates(restriction):
            if (not last or at > last.end) and (earliest or at) <= at <= (latest or at):
                return DagRunInfo.exact(at)
        return None


class NullTimetable(_Instants):
    can_be_scheduled = False
    summary = "None"
    _spec = {"kind": "none"}


class OnceTimetable(_Instants):
    summary = "@once"
    _spec = {"kind": "once"}

    def _dates(self, restriction: TimeRestriction) -> Iterable[datetime]:
        return [restriction.earliest] if restriction.earliest else []


class ContinuousTimetable(_Instants):
    summary = "@continuous"
    _spec = {"kind": "continuous"}

    def _dates(self, restriction: TimeRestriction) -> Iterable[datetime]:
        return [max(zones.utcnow(), restriction.earliest)] if restriction.earliest else []


class EventsTimetable(_Instants):
    def __init__(
        self,
        event_dates: Iterable[datetime],
        restrict_to_events: bool = False,
        presorted: bool = False,
        description: str | None = None,
    ) -> None:
        if restrict_to_events:
            source.warn_ignored("restrict_to_events")
        self.event_dates = sorted(set(filter(None, map(zones.convert_to_utc, event_dates))))
        self.description = description or f"{len(self.event_dates)} events"
        self._spec = {"kind": "events", "events": [stamp(event, "an event") for event in self.event_dates]}

    @property
    def summary(self) -> str:
        return self.description

    def _dates(self, restriction: TimeRestriction) -> Iterable[datetime]:
        return [at for at in self.event_dates if restriction.catchup or at >= zones.utcnow()]


class CronDataIntervalTimetable(CronMixin, Intervals):
    def __init__(self, cron: str, timezone: str | tzinfo) -> None:
        super().__init__(cron, timezone)
        self._spec = {**self._fires, "intervals": True}


class DeltaDataIntervalTimetable(DeltaMixin, Intervals):
    def __init__(self, delta: Any) -> None:
        super().__init__(delta)
        self._spec = {"kind": "delta", "intervals": True, "delta": _delta(delta)}


class MultipleCronTriggerTimetable(CronMixin, Triggers):
    def __init__(self, *crons: str, timezone: str | tzinfo, interval: Any = None, run_immediately: Any = False) -> None:
        self._set_crons(list(crons), timezone)
        self._interval = interval or timedelta()
        self._spec = {**self._fires, **_window(interval, run_immediately)}


class CronTriggerTimetable(MultipleCronTriggerTimetable):
    def __init__(self, cron: str, **options: Any) -> None:
        super().__init__(cron, **options)
        self._expression = self.summary


class DeltaTriggerTimetable(DeltaMixin, Triggers):
    def __init__(self, delta: Any, *, interval: Any = None, run_immediately: Any = False) -> None:
        super().__init__(delta)
        self._interval = interval or timedelta()
        self._spec = {"kind": "delta", "delta": _delta(delta), **_window(interval, run_immediately)}


class AssetTriggeredTimetable(_Instants):
    _spec = {"kind": "none"}

    def __init__(self, assets: Any = None, *, datasets: Any = None) -> None:
        given = assets or datasets
        self.asset_condition = given if isinstance(given, BaseAsset) else AssetAll(*given or ())

    @property
    def summary(self) -> str:
        return "Dataset" if edition.major() == 2 else "Asset"


class AssetOrTimeSchedule(AssetTriggeredTimetable):
    def __init__(self, *, timetable: Timetable, assets: Any = None, datasets: Any = None) -> None:
        super().__init__(assets, datasets=datasets)
        if not isinstance(timetable, Timetable) or timetable.asset_condition:
            raise AirflowTimetableInvalid(f"timetable must be a timetable of times alone, not {timetable!r}")
        self.timetable = timetable
        self._spec = timetable.spec()

    @property
    def summary(self) -> str:
        return f"{super().summary} or {self.timetable.summary}"

    def validate(self) -> None:
        self.timetable.validate()

    def infer_manual_data_interval(self, *, run_after: datetime) -> DataInterval:
        return self.timetable.infer_manual_data_interval(run_after=run_after)

    def next_dagrun_info(self, **question: Any) -> DagRunInfo | None:  # type: ignore[override]
        return self.timetable.next_dagrun_info(**question)


DatasetTriggeredTimetable, DatasetOrTimeSchedule = AssetTriggeredTimetable, AssetOrTimeSchedule


def for_schedule(schedule: Any, zone: str) -> Timetable:
    """Give the timetable that a DAG's `schedule` stands for."""

    def makes_intervals(kind: str) -> bool:
        return edition.major() == 2 or conf.getboolean("scheduler", f"create_{kind}_data_intervals", fallback=False)

    if isinstance(schedule, Timetable):
        return schedule
    if schedule is None or schedule == []:
        return NullTimetable()
    if isinstance(schedule, (BaseAsset, list, tuple, set)):
        return AssetTriggeredTimetable(sorted(schedule, key=repr) if isinstance(schedule, set) else schedule)
    if not isinstance(schedule, str):
        return DeltaDataIntervalTimetable(schedule) if makes_intervals("delta") else DeltaTriggerTimetable(schedule)
    if schedule == "@once":
        return OnceTimetable()
    if schedule == "@continuous":
        return ContinuousTimetable()
    if makes_intervals("cron"):
        return CronDataIntervalTimetable(schedule, zone)
    return CronTriggerTimetable(schedule, timezone=zone)
