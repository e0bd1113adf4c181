"""Puts Medusa's Variables and Connections in the place of those in Airflow's database."""

from __future__ import annotations

import json
from typing import Any

from airflow.models.variable import Variable
from airflow.secrets.environment_variables import EnvironmentVariablesBackend
from airflow.secrets.metastore import MetastoreBackend

from medusa_runtime.airflow2 import orm
from medusa_runtime.link import host, settings


def install() -> None:
    from_environment = EnvironmentVariablesBackend.get_variable

    def get_from_environment(self: Any, key: str) -> str | None:
        """Pin the value with the run, as the task's pod may have another environment."""
        text = from_environment(self, key)
        return None if text is None else settings.variable(key, text)

    EnvironmentVariablesBackend.get_variable = get_from_environment
    MetastoreBackend.get_variable, MetastoreBackend.get_connection = _get_variable, _get_connection
    Variable.set = staticmethod(_set)
    Variable.update = staticmethod(_update)
    Variable.delete = staticmethod(_delete)


def _get_variable(self: Any, key: str, session: Any = None) -> str | None:
    return settings.variable(key)


def _get_connection(self: Any, conn_id: str, session: Any = None) -> Any:
    text = settings.connection(conn_id) if conn_id else None
    if text is None:
        return None
    with settings.parsing_connection(conn_id):
        return self.deserialize_connection(conn_id, text)


def _set(
    key: str, value: Any, description: str | None = None, serialize_json: bool = False, session: Any = None
) -> None:
    _store(key, json.dumps(value, indent=2) if serialize_json else str(value), description, session)


def _update(key: str, value: Any, serialize_json: bool = False, session: Any = None) -> None:
    Variable.get(key)  # It raises KeyError for a Variable that does not exist.
    if not _is_stored(key):
        raise AttributeError(f"the Variable {key} is not stored in Medusa, so it cannot be updated")
    _set(key, value, serialize_json=serialize_json, session=session)


def _delete(key: str, session: Any = None) -> int:
    count = int(_is_stored(key))
    _store(key, None, None, session)
    return count


def _store(key: str, text: str | None, description: str | None, session: Any) -> None:
    """Other tasks may have read or changed the Variable by the time of a rollback, so the write cannot be undone."""
    settings.set_variable(key, text, description)
    if session is not None:
        orm.refuse_rollback(session, f"a change of the Variable {key}")


def _is_stored(key: str) -> bool:
    return host.call("variable", key=key)["text"] is not None
