"""A task that does nothing."""

from __future__ import annotations

from typing import Any

from airflow.graph.operator import BaseOperator


class EmptyOperator(BaseOperator):
    def execute(self, context: Any) -> None:
        """The scheduler settles this task by itself."""


DummyOperator = EmptyOperator
