#!/usr/bin/env python3
"""Compares the tasks and edges that Medusa and a real Airflow 3 find in the example DAGs that ship with that Airflow."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

FIND_EXAMPLES = "import importlib.util as u; print(u.find_spec('airflow').submodule_search_locations[0])"
DESCRIBE = """
import json, os, sys
from airflow.models.dagbag import DagBag
bag = DagBag(sys.argv[1], include_examples=False)
graphs = {dag.dag_id: {task.task_id: sorted(task.downstream_task_ids) for task in dag.tasks} for dag in bag.dags.values()}
files = {dag.dag_id: os.path.relpath(dag.fileloc, sys.argv[1]) for dag in bag.dags.values()}
json.dump([graphs, files], open(sys.argv[2], "w"))
"""
# The only errors that are excused: an example imports a library that Medusa's interpreter lacks, or another example.
EXCUSED = ("ModuleNotFoundError", "example_dags")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("airflow_python", help="an interpreter that has Airflow 3")
    parser.add_argument("--medusa", default="bin/medusa")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as home:
        environment = {**os.environ, "AIRFLOW_HOME": home, "PYTHONDONTWRITEBYTECODE": "1"}
        package = Path(subprocess.check_output([options.airflow_python, "-c", FIND_EXAMPLES], text=True).strip())
        folder, answer = Path(home, "examples"), Path(home, "answer.json")
        for name, source in (("core", "example_dags"), ("standard", "providers/standard/example_dags")):
            shutil.copytree(package / source, folder / name, ignore=shutil.ignore_patterns("__pycache__", "standard"))
        command = [options.airflow_python, "-c", DESCRIBE, folder, answer]
        subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
        theirs, files = json.loads(answer.read_text())
        command = [options.medusa, "dags", "check", "--dags-folder", folder, "--airflow-version", "3", "-o", "json"]
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout)

    ours = {dag["dag_id"]: {t["task_id"]: t["downstream_task_ids"] for t in dag["tasks"]} for dag in report["dags"]}
    errors = {error["filename"]: error["message"] for error in report["import_errors"]}
    same = excused = 0
    for dag_id, graph in sorted(theirs.items()):
        error = errors.get(files[dag_id], "")
        if ours.get(dag_id) == graph:
            same += 1
        elif any(word in error for word in EXCUSED):
            excused += 1
            print(f"excused  {dag_id}: {error}")
        else:
            print(f"DIFFERS  {dag_id} ({files[dag_id]}): {error or ours.get(dag_id)}\n  Airflow: {graph}")
    print(f"{same} of {len(theirs)} DAGs are the same, and {excused} are excused")
    sys.exit(not theirs or same + excused < len(theirs))


if __name__ == "__main__":
    main()
