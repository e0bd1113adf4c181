"""What a subprocess of a task needs if it imports Airflow. That may be any Python, so this imports nothing of ours."""

from __future__ import annotations

import json
import os
import socket
from typing import Any

# It holds a port of the loopback interface, at which the task listens, and a token.
ADDRESS_VARIABLE = "_MEDUSA_SECRETS_ADDRESS"
# Airflow insists on a database with an absolute path. Every query of this one fails.
DATABASE_URL = "sqlite:////dev/null"
NO_DATABASE = {
    "AIRFLOW__CORE__DATABASE_ACCESS_ISOLATION": "False",
    "AIRFLOW__CORE__EXECUTOR": "SequentialExecutor",  # Airflow refuses any other beside SQLite.
    "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": DATABASE_URL,
    "AIRFLOW__DATABASE__SQL_ALCHEMY_ENGINE_ARGS": "{}",
    "AIRFLOW__DATABASE__SQL_ALCHEMY_SCHEMA": "",
}
# This needs Medusa's Python on the import path.
NO_CONNECTION = {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONNECT_ARGS": f"{__name__}.CONNECT_ARGUMENTS"}


def _refuse_connection(*arguments: Any, **options: Any) -> None:
    raise RuntimeError(
        "Medusa does not support Airflow's database in a subprocess; it can read Variables and Connections"
    )


CONNECT_ARGUMENTS = {"factory": _refuse_connection}


class Backend:
    """A secrets backend that asks the task. The task asks the site's own backend, and then Medusa."""

    def __init__(self, **sites_arguments: Any) -> None:
        # Airflow goes on to its database when no backend has a value, and would log a failure each time.
        from airflow import secrets

        secrets.DEFAULT_SECRETS_SEARCH_PATH[:] = [
            name for name in secrets.DEFAULT_SECRETS_SEARCH_PATH if not name.endswith(".MetastoreBackend")
        ]

    def get_variable(self, key: str) -> str | None:
        return _ask("variable", key, f"AIRFLOW_VAR_{key.upper()}" in os.environ)

    def get_connection(self, conn_id: str) -> Any:
        from airflow.models.connection import Connection

        text = _ask("connection", conn_id, f"AIRFLOW_CONN_{conn_id.upper()}" in os.environ)
        return None if text is None else Connection(conn_id=conn_id, **json.loads(text))

    def get_config(self, key: str) -> str | None:
        return _ask("config", key, False)


def _ask(kind: str, key: str, is_in_environment: bool) -> str | None:
    """Exit if there is no answer. Airflow would catch any Exception, and go on with a default value."""
    try:
        port, token = os.environ[ADDRESS_VARIABLE].split()
        with socket.create_connection(("127.0.0.1", int(port))) as line, line.makefile("rb") as answers:
            line.sendall(json.dumps([token, kind, key, is_in_environment]).encode() + b"\n")
            answer = json.loads(answers.readline())
    except (KeyError, OSError, ValueError) as error:
        answer = {"error": repr(error)}
    if "error" in answer:
        raise SystemExit(f"Medusa gave no answer for the {kind} {key!r}: {answer['error']}")
    text: str | None = answer["text"]
    return text
