"""The ways into Airflow's database that lie within classes and functions which Medusa has."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NoReturn

from airflow.basics.exceptions import UnsupportedFeature

from medusa_runtime.link import host

__all__ = ["NEW_SESSION", "provide_session"]

NEW_SESSION = None

# Gives the placeholder for a path that Airflow has and Medusa has not, or None. `_wiring` supplies it.
find_placeholder: Callable[[str], Any] = NotImplemented


def member(model: str, name: str) -> Any:
    """Give the placeholder for a query or a column of one of Airflow's models."""
    found = find_placeholder(f"airflow.models.{model}.{name}")
    if found is None:
        raise AttributeError(f"{model} has no attribute {name!r}")
    return found


class Model(type):
    """Gives a class the columns by which files query it, such as DagRun.execution_date."""

    def __getattr__(cls, name: str) -> Any:
        return member(cls.__name__, name)


def provide_session(function: Callable[..., Any]) -> Callable[..., Any]:
    host.transport.note("unsupported", "airflow.utils.session.provide_session")

    @functools.wraps(function)
    def refuse(*arguments: Any, **options: Any) -> NoReturn:
        raise UnsupportedFeature("provide_session", "tasks cannot reach its database, so use the REST API")

    return refuse
