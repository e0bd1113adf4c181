"""Starts Airflow 2. Its modules can be imported only after startup.importing has prepared the way."""

from __future__ import annotations

import contextlib
import importlib
import logging
import os
import sys
from collections.abc import Iterator
from typing import Any

from medusa_runtime import interface
from medusa_runtime.airflow2 import guest
from medusa_runtime.real import startup

_WHILE_IMPORTING = {**guest.NO_CONNECTION, "AIRFLOW__CORE__XCOM_BACKEND": "airflow.models.xcom.BaseXCom"}


def start(version: str) -> interface.Runtime:
    os.environ.update(guest.NO_DATABASE, AIRFLOW__CORE__MAX_MAP_LENGTH=str(sys.maxsize))
    logging.disable(logging.INFO)  # In a pod, what Airflow says of its start would head each log.
    with _leaving_home_alone(), startup.importing(guest.DATABASE_URL, _WHILE_IMPORTING):
        adapter = importlib.import_module("medusa_runtime.airflow2.adapter")
    logging.disable(logging.NOTSET)
    runtime: interface.Runtime = adapter.Airflow2(version)
    return runtime


@contextlib.contextmanager
def _leaving_home_alone() -> Iterator[None]:
    """Before 2.7, importing Airflow writes each settings file that it finds missing. Its home may be read-only."""
    is_file = os.path.isfile

    def is_file_or_setting(path: Any) -> bool:
        caller = sys._getframe(1)
        function = f"{caller.f_globals.get('__name__')}.{caller.f_code.co_name}"
        return function == "airflow.configuration.initialize_config" or is_file(path)

    os.path.isfile = is_file_or_setting
    try:
        yield
    finally:
        os.path.isfile = is_file
