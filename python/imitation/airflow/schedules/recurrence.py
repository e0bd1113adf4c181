"""The dates of cron and delta timetables, for the subclasses and the tasks that ask for them in Python."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Any

from airflow.basics.exceptions import AirflowTimetableInvalid
from airflow.schedules.timetable_base import DagRunInfo, DataInterval, TimeRestriction, Timetable
from airflow.services import timezone

from medusa_runtime.describe.schedules import PRESETS
from medusa_runtime.link import host, moments
from medusa_runtime.link.moments import instant

_TICK = timedelta(microseconds=1)


def _now() -> Any:
    return timezone.convert_to_utc(timezone.utcnow())


class Rhythm(Timetable):
    """A series of instants. The methods have Airflow's names, as subclasses call and override them."""

    def _get_next(self, current: datetime) -> datetime:
        raise NotImplementedError

    def _get_prev(self, current: datetime) -> datetime:
        raise NotImplementedError

    def _align_to_next(self, current: datetime) -> datetime:
        return current

    def _align_to_prev(self, current: datetime) -> datetime:
        return current


class CronMixin(Rhythm):
    """Only Go can read a cron expression, so it is asked."""

    def __init__(self, cron: str, timezone: Any) -> None:
        self._expression = PRESETS.get(cron, cron) if isinstance(cron, str) else cron
        self._set_crons([cron], timezone)

    def _set_crons(self, crons: list[str], zone: Any) -> None:
        self._zone = zone if isinstance(zone, str) else moments.zone_name(zone)
        self._fires = {"kind": "cron", "crons": crons, "timezone": "UTC" if self._zone.lower() == "utc" else self._zone}

    @property
    def _timezone(self) -> Any:
        return timezone.parse_timezone(self._zone)

    @property
    def summary(self) -> str:
        return ", ".join(PRESETS.get(cron, cron) for cron in self._fires["crons"])

    def _fire_after(self, current: datetime) -> datetime:
        at = current.isoformat()
        fire = instant(host.call("next_run_after", schedule=self._fires, interval={"start": at, "end": at}))
        if fire:
            return fire
        raise AirflowTimetableInvalid(f"the schedule {self.summary} has no time after {at}")

    def _get_next(self, current: datetime) -> datetime:
        return self._fire_after(current)

    def _get_prev(self, current: datetime) -> datetime:
        """Look back twice as far each time until there is a fire, then halve the span that may hold a later one."""
        current, span = current.astimezone(timezone.utc), timedelta(minutes=1)
        while (latest := self._fire_after(current - span)) >= current:
            span *= 2
        end = current
        while (following := self._fire_after(latest)) < current:
            middle = timezone.from_timestamp((following.timestamp() + end.timestamp()) / 2)
            if (later := self._fire_after(middle)) < current:
                latest = later
            else:
                latest, end = following, middle
        return latest

    def _align_to_next(self, current: datetime) -> datetime:
        return self._fire_after(current - _TICK)

    def _align_to_prev(self, current: datetime) -> datetime:
        return CronMixin._get_prev(self, current + _TICK)


class DeltaMixin(Rhythm):
    def __init__(self, delta: Any) -> None:
        self._delta = delta

    @property
    def summary(self) -> str:
        return str(self._delta)

    def _get_next(self, current: datetime) -> datetime:
        later: datetime = current + self._delta
        return later

    def _get_prev(self, current: datetime) -> datetime:
        earlier: datetime = current - self._delta
        return earlier


class Intervals(Rhythm):
    """Each run covers the time between two instants, and falls due at the second."""

    def _skip_to_latest(self, earliest: datetime | None) -> datetime:
        now, delta = _now(), getattr(self, "_delta", None)
        if isinstance(delta, timedelta):
            now = timezone.from_timestamp(now.timestamp() // delta.total_seconds() * delta.total_seconds())
        start = self._get_prev(self._align_to_prev(now))
        return max(start, self._align_to_next(earliest)) if earliest else start

    def infer_manual_data_interval(self, *, run_after: datetime) -> DataInterval:
        end = self._align_to_prev(run_after)
        return DataInterval(self._get_prev(end), end)

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        earliest, latest, catchup = restriction
        starts = [self._align_to_prev(last_automated_data_interval.end)] if last_automated_data_interval else []
        if not catchup:
            starts.append(self._skip_to_latest(earliest))
        elif earliest:
            starts.append(self._align_to_next(earliest))
        if not starts or (latest and max(starts) > latest):
            return None
        return DagRunInfo.interval(max(starts), self._get_next(max(starts)))


class Triggers(Rhythm):
    """Each run falls due at an instant, and covers a window that ends there."""

    _interval: Any = timedelta()

    def infer_manual_data_interval(self, *, run_after: datetime) -> DataInterval:
        return DataInterval(run_after - self._interval, run_after)

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        earliest, latest, catchup = restriction
        fires = [self._get_next(last_automated_data_interval.end)] if last_automated_data_interval else []
        if earliest:
            fires.append(self._align_to_next(earliest))
        if not catchup:
            fires.append(self._align_to_prev(_now()))
        if not fires or (latest and max(fires) > latest):
            return None
        return DagRunInfo.interval(max(fires) - self._interval, max(fires))
