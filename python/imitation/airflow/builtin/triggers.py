"""The triggers that come with Airflow."""

from __future__ import annotations

import glob
import os
from collections.abc import AsyncIterator
from datetime import datetime, timedelta
from typing import Any

from airflow.execution.triggers import BaseEventTrigger, BaseTrigger, TaskSuccessEvent, TriggerEvent
from airflow.services import timezone


async def _sleep(seconds: float) -> None:
    import asyncio  # It is slow to import, and few tasks defer.

    await asyncio.sleep(seconds)


def has_files(pattern: str, recursive: bool) -> bool:
    matches = glob.glob(pattern, recursive=recursive)
    return any(os.path.isfile(path) or any(files for _, _, files in os.walk(path)) for path in matches)


class DateTimeTrigger(BaseTrigger):
    def __init__(self, moment: datetime, *, end_from_trigger: bool = False) -> None:
        if not isinstance(moment, datetime) or moment.tzinfo is None:
            raise ValueError(f"moment must be a datetime with a time zone, not {moment!r}")
        self.moment = timezone.convert_to_utc(moment) or moment
        self.end_from_trigger = end_from_trigger

    def serialize(self) -> tuple[str, dict[str, Any]]:
        arguments = {"moment": self.moment, "end_from_trigger": self.end_from_trigger}
        return "airflow.triggers.temporal.DateTimeTrigger", arguments

    async def run(self) -> AsyncIterator[TriggerEvent]:
        while (remaining := self.moment.timestamp() - timezone.utcnow().timestamp()) > 0:
            await _sleep(remaining)
        yield TaskSuccessEvent() if self.end_from_trigger else TriggerEvent(self.moment)


class TimeDeltaTrigger(DateTimeTrigger):
    def __init__(self, delta: timedelta, *, end_from_trigger: bool = False) -> None:
        super().__init__(timezone.utcnow() + delta, end_from_trigger=end_from_trigger)


class FileTrigger(BaseTrigger):
    def __init__(self, filepath: str, recursive: bool = False, poke_interval: float = 5.0, **options: Any) -> None:
        self.filepath = filepath
        self.recursive = recursive
        self.poke_interval = poke_interval

    def serialize(self) -> tuple[str, dict[str, Any]]:
        arguments = {"filepath": self.filepath, "recursive": self.recursive, "poke_interval": self.poke_interval}
        return "airflow.triggers.file.FileTrigger", arguments

    async def run(self) -> AsyncIterator[TriggerEvent]:
        while not has_files(self.filepath, self.recursive):
            await _sleep(self.poke_interval)
        yield TriggerEvent(True)


class FileDeleteTrigger(BaseEventTrigger):
    """Waits for a file, and deletes it."""

    def __init__(self, filepath: str, poke_interval: float = 5.0, **options: Any) -> None:
        self.filepath = filepath
        self.poke_interval = poke_interval

    def serialize(self) -> tuple[str, dict[str, Any]]:
        arguments = {"filepath": self.filepath, "poke_interval": self.poke_interval}
        return "airflow.triggers.file.FileDeleteTrigger", arguments

    async def run(self) -> AsyncIterator[TriggerEvent]:
        while not os.path.isfile(self.filepath):
            await _sleep(self.poke_interval)
        os.remove(self.filepath)
        yield TriggerEvent(True)
