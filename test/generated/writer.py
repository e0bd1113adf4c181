"""What both kinds of generated file have: lines of Python, and the arguments of a DAG."""

from __future__ import annotations

import contextlib
import random
from collections.abc import Iterator, Mapping, Sequence

# Each argument has the values, as Python, from which one is drawn.
Choices = Mapping[str, Sequence[str]]

DATES = [
    "datetime(2024, 1, 1)",
    "datetime(2024, 1, 31, 5, 30)",
    "pendulum.datetime(2024, 2, 10, tz='Europe/Berlin')",
    "pendulum.datetime(2023, 11, 4, 23, tz='America/New_York')",
    "datetime(2024, 2, 1, tzinfo=timezone.utc)",
]
SCHEDULES = [
    "None",
    "'@daily'",
    "'@weekly'",
    "'@once'",
    "'30 2 * * *'",
    "'0 */5 * * 1-5'",
    "'15 3 1,15 * *'",
    "timedelta(hours=7)",
    "timedelta(days=1)",
    "pendulum.duration(months=1)",
    "relativedelta(months=1)",
    "relativedelta(days=1, weekday=MO)",
    "relativedelta(months=1, day=31)",
    "relativedelta(days=1, hour=6, minute=0)",
    "CronTriggerTimetable('0 1 * * 3', timezone='Asia/Tokyo')",
    "CronTriggerTimetable('0 18 * * *', timezone='UTC', interval=timedelta(hours=9))",
    "CronDataIntervalTimetable('0 4 * * *', timezone='UTC')",
    "EventsTimetable([pendulum.datetime(2024, 2, 14), pendulum.datetime(2024, 4, 2)])",
    "EventsTimetable([pendulum.datetime(2024, 2, 14), pendulum.datetime(2024, 4, 2)], restrict_to_events=True)",
    "[Asset('s3://lake/orders')]",
    "Asset('s3://lake/a') | (Asset('s3://lake/b') & Asset('plain'))",
]
PARAMS = [
    "{'mode': 'full'}",
    "{'mode': Param('full', enum=['full', 'append']), 'size': Param(3, type='integer', minimum=0)}",
    "{'size': 5, 'day': '{{ ds }}', 'deep': {'a': [1, None]}}",
]


class Writer:
    def __init__(self, name: str, airflow: int, draw: random.Random) -> None:
        self.name = name
        self.airflow = airflow
        self.draw = draw
        self._lines = ["# A generated Airflow DAG.", f"AIRFLOW_VERSION = {airflow}", "from parts import *", ""]
        self._depth = 0
        self._count = 0

    def write(self) -> None:
        raise NotImplementedError

    def text(self) -> str:
        self.write()
        return "\n".join(self._lines) + "\n"

    def line(self, text: str) -> None:
        self._lines.append("    " * self._depth + text)

    @contextlib.contextmanager
    def block(self, header: str) -> Iterator[None]:
        self.line(f"{header}:")
        self._depth += 1
        length = len(self._lines)
        yield
        if len(self._lines) == length:
            self.line("pass")
        self._depth -= 1

    def new_name(self, prefix: str) -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def chance(self, probability: float) -> bool:
        return self.draw.random() < probability

    def some(self, choices: Choices, probability: float) -> dict[str, str]:
        return {name: self.draw.choice(values) for name, values in choices.items() if self.chance(probability)}


def arguments(named: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in named.items())
