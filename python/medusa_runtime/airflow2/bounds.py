"""What is known of the rows that a statement needs from one table."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from medusa_runtime.airflow2.statements import Use
from medusa_runtime.link import moments

Row = dict[str, Any]

_SEARCH_LIMITS = {">": "since", ">=": "since", "<=": "until", "<": "before"}
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)(:\d\d)?(?:\.(\d+))?)? ?(?:Z|([+-]\d\d):?(\d\d)?)?")


def moment(value: Any) -> datetime | None:
    """Read a time as a database would. One with no zone is in UTC."""
    match = _MOMENT.fullmatch(str(value))
    if match:
        day, minute, second, fraction, hours, minutes = match.groups()
        clock = f"{minute or '00:00'}{second or ':00'}.{(fraction or '')[:6]:0<6}"
        with contextlib.suppress(ValueError):
            return datetime.fromisoformat(f"{day}T{clock}{hours or '+00'}:{minutes or '00'}")
    return None


class Bounds:
    """Every row that matters is within these. A source may give other rows too."""

    def __init__(self, use: Use, parameters: Sequence[Any] = ()) -> None:
        self._values: dict[str, set[Any]] = {}
        self._limits: dict[tuple[str, str], Any] = {}
        # If it is set, only so many rows are wanted, from the latest date or from the earliest.
        self.most: int | None = None
        self.is_newest_first = False
        for column, sign, values in use.comparisons:
            given = [value.given(parameters) for value in values]
            if sign == "=":
                self.narrow(column, given)
            else:
                self._limits[column, sign] = given[0]

    def narrow(self, column: str, values: Iterable[Any]) -> bool:
        """Say whether that has changed anything."""
        allowed, before = {value for value in values if value is not None}, self._values.get(column)
        if _is_date(column):
            allowed = {moment(value) for value in allowed}
        # SQLite converts a value of another type before it compares, which is not done here.
        kind = datetime if _is_date(column) else int if _is_number(column) else str
        if not all(isinstance(value, kind) for value in allowed):
            return False
        self._values[column] = allowed if before is None else allowed & before
        return self._values[column] != before

    def of(self, column: str) -> list[Any] | None:
        """Give the values that a column may have, or None for any."""
        return sorted(self._values[column]) if column in self._values else None

    def has(self, column: str) -> bool:
        return column in self._values or any(name == column for name, _ in self._limits)

    def is_empty(self) -> bool:
        return not all(self._values.values())

    def admits(self, row: Row) -> bool:
        return all(value in self._values.get(column, [value]) for column, value in row.items())

    def is_only(self, row: Row) -> bool:
        return all(self._values.get(column) == {value} for column, value in row.items())

    def dates(self, column: str) -> dict[str, Any]:
        """Give the parameters of a flow.Search for a column that is the logical date."""
        found = {_SEARCH_LIMITS[sign]: moment(value) for (name, sign), value in self._limits.items() if name == column}
        search: dict[str, Any] = {name: _stamp(date) for name, date in found.items() if date and _is_storable(date)}
        return {**search, "logical_dates": [_stamp(date) for date in self.of(column) or () if _is_storable(date)]}


def _is_date(column: str) -> bool:
    return column.endswith("_date")


def _is_number(column: str) -> bool:
    return column in ("id", "map_index", "alias_id", "dag_run_id", "dataset_id", "event_id")


def _is_storable(date: datetime) -> bool:
    return moments.FIRST_YEAR < date.year < datetime.max.year


def _stamp(date: datetime) -> str:
    return moments.stamp(date, "a logical date")
