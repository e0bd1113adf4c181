"""Airflow's way to hand a function a session of its database."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NoReturn

from airflow.core import host
from airflow.core.exceptions import UnsupportedFeature

__all__ = ["NEW_SESSION", "provide_session"]

NEW_SESSION = None


def provide_session(function: Callable[..., Any]) -> Callable[..., Any]:
    host.transport.note("unsupported", "airflow.utils.session.provide_session")

    @functools.wraps(function)
    def refuse(*arguments: Any, **options: Any) -> NoReturn:
        raise UnsupportedFeature("provide_session", "tasks cannot reach its database, so use the REST API")

    return refuse
