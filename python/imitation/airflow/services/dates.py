"""Airflow 2's date helpers."""

from __future__ import annotations

from datetime import datetime, timedelta

from airflow.services import timezone

from medusa_runtime.describe.schedules import PRESETS

# Files are known to import the standard library's names from here.
__all__ = ["cron_presets", "datetime", "days_ago", "parse_execution_date", "timedelta", "timezone"]


cron_presets = dict(PRESETS)


def days_ago(n: int, hour: int = 0, minute: int = 0, second: int = 0, microsecond: int = 0) -> datetime:
    today = datetime.now(timezone.default_zone())
    return today.replace(hour=hour, minute=minute, second=second, microsecond=microsecond) - timedelta(days=n)


def parse_execution_date(execution_date_str: str) -> datetime:
    return timezone.parse(execution_date_str)
