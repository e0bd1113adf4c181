"""The @task variants whose function runs in an environment of its own."""

from __future__ import annotations

from airflow.core.operator import BaseOperator

# By the name that follows `@task.`
VARIANTS: dict[str, type[BaseOperator]] = {}
