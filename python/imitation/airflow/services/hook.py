"""The base of hooks, and the one hook that needs no provider."""

from __future__ import annotations

from typing import Any

from airflow.basics.logs import LoggingMixin
from airflow.services.connection import Connection


class BaseHook(LoggingMixin):
    def __init__(self, source: object = None, logger_name: str | None = None) -> None:
        super().__init__()

    @classmethod
    def get_connection(cls, conn_id: str) -> Connection:
        return Connection.get(conn_id)

    @classmethod
    def get_connections(cls, conn_id: str) -> list[Connection]:
        return [Connection.get(conn_id)]

    @classmethod
    async def aget_connection(cls, conn_id: str) -> Connection:
        return cls.get_connection(conn_id)

    @classmethod
    def get_hook(cls, conn_id: str, hook_params: dict[str, Any] | None = None) -> Any:
        return cls.get_connection(conn_id).get_hook(hook_params=hook_params)

    @classmethod
    def get_connection_form_widgets(cls) -> dict[str, Any]:
        return {}

    get_ui_field_behaviour = get_connection_form_widgets

    def get_conn(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no get_conn method")


class FSHook(BaseHook):
    def __init__(self, fs_conn_id: str = "fs_default", logger_name: str | None = None) -> None:
        super().__init__()
        self.basepath = self.get_connection(fs_conn_id).extra_dejson.get("path", "")

    def get_path(self) -> str:
        return str(self.basepath)
