"""Starts Airflow 3. Its modules can be imported only after startup.importing has prepared the way."""

from __future__ import annotations

import importlib

from medusa_runtime import interface
from medusa_runtime.real import startup

_XCOM_DEFAULT = {"AIRFLOW__CORE__XCOM_BACKEND": "airflow.sdk.execution_time.xcom.BaseXCom"}


def start(version: str) -> interface.Runtime:
    with startup.importing(startup.NO_DATABASE_URL, _XCOM_DEFAULT):
        adapter = importlib.import_module("medusa_runtime.airflow3.adapter")
    runtime: interface.Runtime = adapter.Airflow3(version)
    return runtime
