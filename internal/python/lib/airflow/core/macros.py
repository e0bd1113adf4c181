"""What templates reach as `macros`."""

from __future__ import annotations

import json
import time
import uuid
from datetime import datetime, timedelta
from random import random

from airflow.core import timezone

__all__ = ["datetime", "datetime_diff_for_humans", "ds_add", "ds_format", "json", "random", "time", "timedelta", "uuid"]

try:
    import dateutil.parser
    import dateutil.relativedelta
    import dateutil.tz
except ImportError:
    pass
else:
    __all__ += ["dateutil"]


def ds_add(ds: str, days: int) -> str:
    if not days:
        return str(ds)
    return (datetime.strptime(str(ds), "%Y-%m-%d") + timedelta(days=days)).strftime("%Y-%m-%d")


def ds_format(ds: str, input_format: str, output_format: str) -> str:
    return datetime.strptime(str(ds), input_format).strftime(output_format)


def datetime_diff_for_humans(dt: datetime, since: datetime | None = None) -> str:
    if not timezone.pendulum:
        raise ModuleNotFoundError("datetime_diff_for_humans needs pendulum; install it in Medusa's Python")
    return str(timezone.pendulum.instance(dt).diff_for_humans(since))
