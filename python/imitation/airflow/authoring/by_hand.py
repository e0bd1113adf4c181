"""What `dag.test()` and `dag.cli()` do when a person runs a DAG file as a script."""

from __future__ import annotations

import json
import subprocess
import sys
from typing import Any

from airflow.basics.protocols import DagLike
from airflow.services import timezone

from medusa_runtime.files import source


def _medusa(dag: DagLike, method: str, command: list[str], arguments: list[str]) -> None:
    if source.path:
        source.warn(
            f'dag.{method}() does nothing while Medusa loads the file; put it under `if __name__ == "__main__":`'
        )
    elif status := subprocess.call(["medusa", *command, dag.dag_id, *arguments, "--dags-folder", dag.folder]):
        sys.exit(status)


def test(dag: DagLike, options: dict[str, Any]) -> None:
    date = options.pop("logical_date", None) or options.pop("execution_date", None) or timezone.utcnow()
    conf = json.dumps(options.pop("run_conf", None) or {})
    if not source.path and (others := sorted(name for name, value in options.items() if value)):
        raise TypeError(f"Medusa's dag.test() takes logical_date and run_conf, and not {', '.join(others)}")
    _medusa(dag, "test", ["dags", "test"], [date.isoformat(), "--conf", conf])


def cli(dag: DagLike) -> None:
    """Run a command such as `dags test DATE`, with the DAG's id filled in."""
    _medusa(dag, "cli", sys.argv[1:3], sys.argv[3:])
