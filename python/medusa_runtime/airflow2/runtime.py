"""Starts Airflow 2. Its modules can be imported only after startup.importing has prepared the way."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator
from typing import Any

from medusa_runtime import interface
from medusa_runtime.airflow2 import guest
from medusa_runtime.real import startup

_WHILE_IMPORTING = {
    "AIRFLOW__CORE__XCOM_BACKEND": "airflow.models.xcom.BaseXCom",
    # A site may name its own code in these two, for a database that is never opened.
    "AIRFLOW__DATABASE__SQL_ALCHEMY_CONNECT_ARGS": f"{guest.__name__}.NO_ARGUMENTS",
    "AIRFLOW__DATABASE__SQL_ALCHEMY_SESSION_MAKER": "sqlalchemy.orm.sessionmaker",
}


def start(version: str) -> interface.Runtime:
    os.environ.update(guest.NO_DATABASE, AIRFLOW__CORE__MAX_MAP_LENGTH=str(sys.maxsize))
    with _leaving_home_alone(), startup.importing(guest.DATABASE_URL, _WHILE_IMPORTING):
        adapter = importlib.import_module("medusa_runtime.airflow2.adapter")
    runtime: interface.Runtime = adapter.Airflow2(version)
    return runtime


@contextlib.contextmanager
def _leaving_home_alone() -> Iterator[None]:
    """Before 2.7, importing Airflow writes each settings file that it finds missing. Its home may be read-only."""
    is_file = os.path.isfile

    def is_file_or_setting(path: Any) -> bool:
        caller = sys._getframe(1)
        is_about_to_write = (caller.f_globals["__name__"], caller.f_code.co_name) == (
            "airflow.configuration",
            "initialize_config",
        )
        return is_about_to_write or is_file(path)

    os.path.isfile = is_file_or_setting
    try:
        yield
    finally:
        os.path.isfile = is_file
