"""The base of hooks."""

from __future__ import annotations

from typing import Any

from airflow.core.connection import Connection
from airflow.core.logs import LoggingMixin


class BaseHook(LoggingMixin):
    def __init__(self, source: object = None, logger_name: str | None = None) -> None:
        super().__init__()

    @classmethod
    def get_connection(cls, conn_id: str) -> Connection:
        return Connection.get(conn_id)

    @classmethod
    def get_connections(cls, conn_id: str) -> list[Connection]:
        return [Connection.get(conn_id)]

    def get_conn(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no get_conn method")
