"""The `log` of operators and hooks."""

from __future__ import annotations

import logging


def _logger(cls: type) -> logging.Logger:
    return logging.getLogger(f"airflow.task.{cls.__name__}")


class LoggingMixin:
    def __init__(self, context: object = None) -> None:
        """Subclasses pass the context that Airflow's handlers want; ours need none."""

    @classmethod
    def logger(cls) -> logging.Logger:
        return _logger(cls)

    @property
    def log(self) -> logging.Logger:
        return _logger(type(self))
