"""What is missing within the classes and functions that Medusa has, such as the ways into Airflow's database."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NoReturn

from airflow._paths.members import MEMBERS
from airflow.basics.exceptions import UnsupportedFeature

from medusa_runtime.files import edition
from medusa_runtime.link import host

__all__ = ["NEW_SESSION", "provide_session"]

NEW_SESSION = None
NEEDS_AIRFLOW = "the built-in runtime lacks it, so install Airflow"

# Gives the placeholder for a path that Airflow has and Medusa has not, or None. `_wiring` supplies it.
find_placeholder: Callable[[str], Any] = NotImplemented


def _refuse_member(model: str, name: str, owner: str) -> NoReturn:
    """A member of Airflow's must not raise AttributeError, which hasattr and Jinja's default filter take for an answer."""
    in_one_version = [version for version in edition.RELEASES if name in MEMBERS.get(f"{model}/{version}", ())]
    if name in MEMBERS.get(model, ()) or (in_one_version and edition.major() in in_one_version):
        raise UnsupportedFeature(f"{model}.{name}", NEEDS_AIRFLOW)
    raise AttributeError(f"{owner!r} object has no attribute {name!r}")


def refusing(model: str) -> Any:
    """Give the __getattr__ of a class that stands for one of Airflow's."""
    return lambda instance, name: _refuse_member(model, name, type(instance).__name__)


def member(model: str, name: str) -> Any:
    """Give the placeholder for a query or a column of one of Airflow's models."""
    found = find_placeholder(f"airflow.models.{model}.{name}")
    return _refuse_member(model, name, model) if found is None else found


class Model(type):
    """Gives a class the columns by which files query it, such as DagRun.execution_date."""

    def __getattr__(cls, name: str) -> Any:
        return member(cls.__name__, name)


def provide_session(func: Callable[..., Any]) -> Callable[..., Any]:
    host.transport.note("unsupported", "airflow.utils.session.provide_session")

    @functools.wraps(func)
    def refuse(*arguments: Any, **options: Any) -> NoReturn:
        raise UnsupportedFeature("provide_session", "tasks cannot reach its database, so use the REST API")

    return refuse
