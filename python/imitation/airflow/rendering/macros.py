"""What templates reach as `macros`."""

from __future__ import annotations

import importlib
import json
import time
import uuid
from datetime import datetime, timedelta
from random import random
from typing import Any

from airflow.basics import formats as yaml
from airflow.basics import unsupported
from airflow.services import plugins

from medusa_runtime.link import moments

__all__ = [
    "datetime",
    "datetime_diff_for_humans",
    "ds_add",
    "ds_format",
    "ds_format_locale",
    "json",
    "random",
    "time",
    "timedelta",
    "uuid",
    "yaml",
]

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


def ds_format_locale(ds: str, input_format: str, output_format: str, locale: Any = None) -> str:
    try:
        dates = importlib.import_module("babel.dates")
    except ImportError:
        raise ModuleNotFoundError("ds_format_locale needs Babel; install it in Medusa's Python") from None
    moment = datetime.strptime(str(ds), input_format)
    return str(dates.format_datetime(moment, output_format, locale=locale or dates.LC_TIME or "en_US"))


def datetime_diff_for_humans(dt: datetime, since: datetime | None = None) -> str:
    if not moments.pendulum:
        raise ModuleNotFoundError("datetime_diff_for_humans needs pendulum; install it in Medusa's Python")
    return str(moments.pendulum.instance(dt).diff_for_humans(since))


def __getattr__(name: str) -> Any:
    """Give the macros of a plug-in."""
    found = None if name.startswith("__") else _added(name)
    if found is None:
        raise AttributeError(f"Medusa's airflow.macros has no {name!r}")
    return found


def _added(name: str) -> Any:
    placeholder = unsupported.find_placeholder(f"airflow.macros.{name}")
    return plugins.find_name("macros", name) if placeholder is None else placeholder
