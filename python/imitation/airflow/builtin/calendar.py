"""Sensors and branches that look at the day of the week or the time of day."""

from __future__ import annotations

import enum
from collections.abc import Iterable
from datetime import datetime, time, timedelta
from typing import Any

from airflow.basics.exceptions import AirflowException
from airflow.builtin.branch import BaseBranchOperator
from airflow.builtin.sensor import BaseSensorOperator
from airflow.services import timezone


class WeekDay(enum.IntEnum):
    MONDAY = 1
    TUESDAY = 2
    WEDNESDAY = 3
    THURSDAY = 4
    FRIDAY = 5
    SATURDAY = 6
    SUNDAY = 7

    @classmethod
    def get_weekday_number(cls, week_day_str: str) -> WeekDay:
        if week_day_str.upper() not in cls.__members__:
            raise AttributeError(f"{week_day_str!r} is not a day of the week, such as 'Monday'")
        return cls[week_day_str.upper()]

    @classmethod
    def convert(cls, day: str | WeekDay) -> WeekDay:
        return cls.get_weekday_number(day) if isinstance(day, str) else cls(day)

    @classmethod
    def validate_week_day(cls, week_day: Any) -> set[WeekDay]:
        several = isinstance(week_day, Iterable) and not isinstance(week_day, str)
        return set(map(cls.convert, week_day if several else [week_day]))


def _run_date(context: Any) -> datetime:
    date: datetime = context.get("logical_date") or context["dag_run"].run_after
    return date


class DayOfWeekSensor(BaseSensorOperator):
    def __init__(
        self,
        *,
        week_day: Any,
        use_task_logical_date: bool = False,
        use_task_execution_day: bool = False,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.week_day = week_day
        self.use_task_logical_date = use_task_logical_date or use_task_execution_day
        self._days = WeekDay.validate_week_day(week_day)

    def poke(self, context: Any) -> bool:
        return (_run_date(context) if self.use_task_logical_date else timezone.utcnow()).isoweekday() in self._days


class _BranchOnDate(BaseBranchOperator):
    def __init__(
        self,
        *,
        follow_task_ids_if_true: Any,
        follow_task_ids_if_false: Any,
        use_task_logical_date: bool = False,
        use_task_execution_day: bool = False,
        use_task_execution_date: bool = False,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.follow_task_ids_if_true = follow_task_ids_if_true
        self.follow_task_ids_if_false = follow_task_ids_if_false
        self.use_task_logical_date = use_task_logical_date or use_task_execution_day or use_task_execution_date

    def _holds(self, moment: datetime) -> bool:
        raise NotImplementedError

    def choose_branch(self, context: Any) -> Any:
        moment = _run_date(context) if self.use_task_logical_date else datetime.now(self.dag.timezone)
        return self.follow_task_ids_if_true if self._holds(moment) else self.follow_task_ids_if_false


class BranchDayOfWeekOperator(_BranchOnDate):
    def __init__(self, *, week_day: Any, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.week_day = week_day
        self._days = WeekDay.validate_week_day(week_day)

    def _holds(self, moment: datetime) -> bool:
        return moment.isoweekday() in self._days


class BranchDateTimeOperator(_BranchOnDate):
    def __init__(
        self, *, target_lower: datetime | time | None, target_upper: datetime | time | None, **arguments: Any
    ) -> None:
        super().__init__(**arguments)
        if target_lower is None and target_upper is None:
            raise AirflowException("give target_lower, target_upper or both")
        self.target_lower = target_lower
        self.target_upper = target_upper

    def _holds(self, moment: datetime) -> bool:
        day, targets = moment.astimezone(timezone.utc).date(), (self.target_lower, self.target_upper)
        lower, upper = (
            timezone.coerce_datetime(datetime.combine(day, each) if isinstance(each, time) else each, self.dag.timezone)
            for each in targets
        )
        has_time_of_day = any(isinstance(each, time) for each in targets)
        if has_time_of_day and lower and upper:
            if upper < lower:
                upper += timedelta(days=1)  # The span crosses midnight.
        has_begun = lower is None or lower <= moment
        return has_begun and (upper is None or moment <= upper)
