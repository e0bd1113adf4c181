"""Medusa's own `airflow` package: the names that DAG files import, with no scheduler or database behind them.

Every path that Airflow documents is an alias of code in these layers. Each imports only those below it, which
scripts/lint-python-layers checks.

    _wiring       puts the package together
    _aliases      makes a module for each of Airflow's paths
    absent        placeholders for what is not here
    authoring     the DAG class and the decorators
    builtin       the operators and sensors that come with Airflow
    containers    pod and Docker operators
    graph         tasks, groups and edges
    execution     what a running task sees
    rendering     templates, macros and params
    schedules     timetables and assets
    services      settings, time zones, Variables, Connections, hooks and plug-ins
    basics        exceptions, enums and helpers, and the protocols by which low layers know DAGs and tasks
    _paths        the tables of Airflow's paths
"""

from __future__ import annotations

from typing import Any

from airflow import _aliases, _wiring

_wiring.install()


def __getattr__(name: str) -> Any:
    return _aliases.attribute(__name__, name)
