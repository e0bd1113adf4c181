"""The `log` of operators and hooks."""

from __future__ import annotations

import logging


class LoggingMixin:
    def __init__(self, context: object = None) -> None:
        """Subclasses pass the context that Airflow's handlers want; ours need none."""

    @property
    def log(self) -> logging.Logger:
        return logging.getLogger(f"airflow.task.{type(self).__name__}")
