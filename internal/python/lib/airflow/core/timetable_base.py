"""What a timetable is asked, and how it answers."""

from __future__ import annotations

from datetime import datetime
from typing import Any, NamedTuple

from airflow.core.assets import BaseAsset

# A timetable.Spec.
Spec = dict[str, Any]


class DataInterval(NamedTuple):
    start: datetime
    end: datetime

    @classmethod
    def exact(cls, at: datetime) -> DataInterval:
        return cls(at, at)


class TimeRestriction(NamedTuple):
    earliest: datetime | None
    latest: datetime | None
    catchup: bool


class DagRunInfo(NamedTuple):
    run_after: datetime
    data_interval: DataInterval

    @classmethod
    def exact(cls, at: datetime) -> DagRunInfo:
        return cls(at, DataInterval.exact(at))

    @classmethod
    def interval(cls, start: datetime, end: datetime) -> DagRunInfo:
        return cls(end, DataInterval(start, end))

    @property
    def logical_date(self) -> datetime:
        return self.data_interval.start


_DECIDING = frozenset(
    """next_dagrun_info infer_manual_data_interval _get_next _get_prev _align_to_next _align_to_prev
    _skip_to_latest""".split()
)


class Timetable:
    description = ""
    periodic = True
    can_be_scheduled = True
    active_runs_limit: int | None = None
    asset_condition: BaseAsset | None = None
    # Go works out the dates of a built-in timetable from this. Its methods here serve subclasses and tasks.
    _spec: Spec | None = None

    def spec(self) -> Spec:
        theirs = [base for base in type(self).__mro__ if not base.__module__.startswith("airflow.core.")]
        if self._spec is None or any(_DECIDING.intersection(vars(base)) for base in theirs):
            return {"kind": "custom", "summary": str(self.summary)}
        return self._spec

    @property
    def summary(self) -> str:
        return type(self).__name__

    def validate(self) -> None:
        """Called while the file loads."""

    def serialize(self) -> dict[str, Any]:
        """Medusa stores no timetable: it imports the file again."""
        return {}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Timetable:
        return cls()

    def infer_manual_data_interval(self, *, run_after: datetime) -> DataInterval:
        raise NotImplementedError(f"{type(self).__name__} has no infer_manual_data_interval method")

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        raise NotImplementedError(f"{type(self).__name__} has no next_dagrun_info method")
