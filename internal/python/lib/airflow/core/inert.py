"""Names that files build on, and that need no behaviour here."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from airflow.core.logs import LoggingMixin

T = TypeVar("T")


def apply_defaults(init: T) -> T:
    """Airflow 1.10's way to ask for default_args, which every operator now gets."""
    return init


class AirflowPlugin:
    """Plugins are not loaded, but the modules that define them may be imported."""


class BaseOperatorLink:
    """A link on a task's page. None is shown."""


class BaseNotifier(LoggingMixin):
    """A callback. The argument that takes it gets the warning."""

    template_fields: Sequence[str] = ()
