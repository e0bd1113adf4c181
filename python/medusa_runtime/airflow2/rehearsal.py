"""Runs tasks in the warm interpreter, so that no child has to import Airflow's modules or compile its queries."""

from __future__ import annotations

import contextlib
import logging
import os
import signal
import warnings
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from airflow import plugins_manager
from airflow.decorators import task
from airflow.listeners import listener
from airflow.models.dag import DAG
from airflow.providers_manager import ProvidersManager
from airflow.stats import Stats
from airflow.utils.module_loading import import_string

from medusa_runtime.interface import Instance
from medusa_runtime.link import host

_DATE = "2024-01-02T00:00:00Z"
_TIMES = "logical_date run_after data_interval_start data_interval_end run_start_date start_date end_date timestamp"
_FACTS = {
    **dict.fromkeys(_TIMES.split(), _DATE),
    **dict.fromkeys(("dag_id", "run_id", "task_id", "operator", "pool", "queue"), "rehearsal"),
    **{"id": 1, "map_index": -1, "try_number": 1, "max_tries": 0},
    **{"run_type": "scheduled", "external_trigger": False, "state": "success"},
}


class _Medusa(host.Transport):
    def call(self, method: str, params: dict[str, Any]) -> Any:
        earlier = {**_FACTS, "id": 2, "run_id": "earlier", "logical_date": "2024-01-01T00:00:00Z"}
        answers = {
            "find_runs": {"runs": [_FACTS if params.get("run_ids") == ["rehearsal"] else earlier]},
            "find_instances": {"instances": [earlier]},
            "pull_xcoms": [{**_FACTS, "task_id": "parent", "key": "return_value", "value": [1]}],
        }
        return answers.get(method)


class _NoStats:
    def __getattr__(self, name: str) -> Any:
        return lambda *arguments, **options: contextlib.nullcontext()


def run(make_instance: Callable[..., Instance]) -> None:
    """Nothing depends on the outcome. It is the trial that says whether a release works."""
    with contextlib.suppress(Exception, host.TaskAPIError), _leaving_no_trace():
        _find_extensions()
        with DAG("rehearsal", schedule="@daily", start_date=datetime(2024, 1, 1)) as dag:
            task(task_id="rehearsal")(_copy)(task(task_id="parent")(_copy)("{{ ds }}"))
        dag.validate()
        operator = dag.get_task("rehearsal")
        make_instance(operator, _FACTS, lambda: operator).run(lambda: None, lambda: False)


def _copy(value):  # type: ignore[no-untyped-def]
    return value


def _find_extensions() -> None:
    """Have Airflow read the installed packages' lists of extensions. It loads none of them yet."""
    ProvidersManager().initialize_providers_list()
    with contextlib.suppress(ImportError):
        list(import_string("airflow.utils.entry_points.entry_points_with_dist")("airflow.plugins"))


@contextlib.contextmanager
def _leaving_no_trace() -> Iterator[None]:
    """Keep the site's plug-ins and metrics out, and undo what a task does to its process."""
    modules = {module: dict(vars(module)) for module in (plugins_manager, listener, host)}
    variables = dict(os.environ)
    handler = signal.getsignal(signal.SIGTERM)
    stats = Stats.instance
    plugins_manager.plugins = []
    host.transport = _Medusa()
    Stats.instance = _NoStats()
    logging.disable()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(logging.NOTSET)
        Stats.instance = stats
        signal.signal(signal.SIGTERM, handler)
        for name in os.environ.keys() - variables.keys():
            del os.environ[name]
        for module, names in modules.items():
            vars(module).update(names)
