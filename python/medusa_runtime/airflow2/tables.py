"""Gives the rows of Airflow's tables of runs, instances, XComs and DAGs, from Medusa's answers."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from airflow import settings as airflow_settings

from medusa_runtime.airflow2 import xcoms
from medusa_runtime.airflow2.bounds import Bounds, Row
from medusa_runtime.airflow2.statements import Use
from medusa_runtime.interface import Facts, Task
from medusa_runtime.link import host, settings
from medusa_runtime.link.host import refuse
from medusa_runtime.link.moments import instant
from medusa_runtime.link.xcom import XCOM_RETURN_KEY

INSTANCE_KEY = ("dag_id", "run_id", "task_id", "map_index")

_RUN_TYPES = {"asset_triggered": "dataset_triggered", "backfill": "backfill", "scheduled": "scheduled"}
_RUN_TIMES = ("queued_at", "start_date", "end_date", "data_interval_start", "data_interval_end")
# A task with one of these trigger rules may start while its parents still run.
_EARLY_RULES = ("always", "dummy", "one_done", "one_failed", "one_success")


class Tables:
    """Each method that is named after a table gives at least the rows within some bounds."""

    def __init__(self) -> None:
        # These are empty while a file is only being loaded.
        self.facts: Facts = {}
        self.task: Task = None
        self.own_run: Row = {}
        self.own_key: Row = {}
        # The instance's own row is kept in the database, and not asked for, until its attempt has ended.
        self.keeps_own_row = False
        self._runs_by_id: dict[int, Row] = {}
        self._parents_xcoms: dict[str, list[Any]] = {}

    def begin(self, task: Task, facts: Facts) -> None:
        self.task = task
        self.facts = facts
        self.keeps_own_row = True
        self.own_key = {name: facts[name] for name in INSTANCE_KEY}
        # There is no stored run for a rendering that somebody has only asked to see.
        stored = host.call("find_runs", dag_ids=[facts["dag_id"]], run_ids=[facts["run_id"]])["runs"] or [{"id": 0}]
        self.own_run = self._run_row({**stored[0], **facts, "state": "running", "start_date": facts["run_start_date"]})

    def _run_row(self, run: dict[str, Any]) -> Row:
        row = self._runs_by_id[run["id"]] = {
            **{name: run[name] for name in ("id", "dag_id", "run_id", "state", "external_trigger")},
            **{name: instant(run.get(name)) for name in _RUN_TIMES},
            "execution_date": instant(run["logical_date"] or run["run_after"]),
            "run_type": _RUN_TYPES.get(run["run_type"], "manual"),
            "conf": run.get("conf") or {},
            "clear_number": run.get("clear_number", 0),
        }
        return row

    def dag_run(self, bounds: Bounds) -> list[Row]:
        ids = bounds.of("id")
        if ids and all(each in self._runs_by_id for each in ids):
            for name in ("dag_id", "run_id"):
                bounds.narrow(name, [self._runs_by_id[each][name] for each in ids])
        own = {name: self.facts.get(name) for name in ("dag_id", "run_id")}
        if bounds.is_only(own):
            return [self.own_run]
        if bounds.is_empty():
            return []
        search = {**_search(bounds), **bounds.dates("execution_date"), "states": bounds.of("state")}
        found = host.call("find_runs", **search, limit=bounds.most, newest_first=bounds.is_newest_first)["runs"] or ()
        return [self.own_run if own.items() <= run.items() else self._run_row(run) for run in found]

    def task_instance(self, bounds: Bounds) -> list[Row]:
        own = [self.own_key] if self.keeps_own_row and bounds.admits(self.own_key) else []
        if own and bounds.is_only(self.own_key):
            return own
        filters = {"task_ids": bounds.of("task_id"), "map_indexes": bounds.of("map_index")}
        found = host.call("find_instances", **_search(bounds), **filters, states=bounds.of("state"))["instances"]
        return own + [_instance_row(each) for each in found or ()]

    def _runs_of(self, bounds: Bounds) -> list[Row]:
        runs = Bounds(Use("dag_run"))
        for name, theirs in (("dag_id", "dag_id"), ("run_id", "run_id"), ("id", "dag_run_id")):
            if bounds.of(theirs):
                runs.narrow(name, bounds.of(theirs) or ())
        return self.dag_run(runs)

    def xcom(self, bounds: Bounds) -> Iterator[Row]:
        for run in self._runs_of(bounds):
            place = {"dag_id": run["dag_id"], "run_id": run["run_id"]}
            for key in bounds.of("key") or [""]:
                query = {**place, "task_ids": bounds.of("task_id"), "map_indexes": bounds.of("map_index"), "key": key}
                # A partial backfill is given the values of another run, for the tasks that it leaves out.
                yield from ({**row, **place, "dag_run_id": run["id"]} for row in self._pull(query, run))

    def _pull(self, query: dict[str, Any], run: Row) -> list[Row]:
        """Airflow asks again for each item of a mapped parent, so keep the answers that cannot change."""
        is_of_parents = run is self.own_run and set(query["task_ids"] or [None]) <= self.task.upstream_task_ids
        if not is_of_parents or self.task.trigger_rule in _EARLY_RULES:
            return xcoms.pull(self.task.dag, **query)
        if repr(query) not in self._parents_xcoms:
            self._parents_xcoms[repr(query)] = xcoms.pull(self.task.dag, **query)
        return self._parents_xcoms[repr(query)]

    def task_map(self, bounds: Bounds) -> Iterator[Row]:
        for run in self._runs_of(bounds):
            place = {"dag_id": run["dag_id"], "run_id": run["run_id"]}
            filters = {"task_ids": bounds.of("task_id"), "map_indexes": bounds.of("map_index")}
            yield from ({**place, **row} for row in host.call("xcom_lengths", **place, **filters, key=XCOM_RETURN_KEY))

    def task_reschedule(self, bounds: Bounds) -> list[Row]:
        """Medusa keeps the number of a sensor's pokes and the time of the first, from which its timeout counts."""
        if not bounds.is_only(self.own_key):
            refuse("reading the table task_reschedule for another task instance")
        facts, since = self.facts, instant(self.facts.get("sensing_since"))
        first_try = facts["max_tries"] - (self.task.retries or 0) + 1
        tries = [first_try] if since and first_try < facts["try_number"] else []
        tries += [facts["try_number"]] * facts.get("pokes", 0)
        return [
            {**self.own_key, "id": place, "try_number": number, "start_date": since}
            for place, number in enumerate(tries, 1)
        ]

    def dag(self, bounds: Bounds) -> Iterator[Row]:
        for dag in _dags(bounds):
            yield {
                "dag_id": dag["dag_id"],
                "root_dag_id": None,
                "is_paused": dag["is_paused"],
                "is_active": not dag["is_stale"],
                "is_subdag": False,
                "last_expired": None,
                "fileloc": os.path.join(airflow_settings.DAGS_FOLDER, dag["file"]),
                "processor_subdir": airflow_settings.DAGS_FOLDER,
                "owners": ", ".join(dag["owners"]),
                "next_dagrun_create_after": instant(dag["next_run_after"]),
            }

    def dag_tag(self, bounds: Bounds) -> list[Row]:
        return [{"dag_id": dag["dag_id"], "name": tag} for dag in _dags(bounds) for tag in dag["tags"]]

    def variable(self, bounds: Bounds) -> list[Row]:
        texts = {key: settings.variable(key) for key in bounds.of("key") or host.call("variable_keys", prefix="")}
        return [{"key": key, "val": text, "is_encrypted": False} for key, text in texts.items() if text is not None]


def _search(bounds: Bounds) -> dict[str, Any]:
    return {"dag_ids": bounds.of("dag_id"), "run_ids": bounds.of("run_id")}


def _instance_row(instance: dict[str, Any]) -> Row:
    start, end = instant(instance["start_date"]), instant(instance["end_date"])
    return {
        **{name: instance[name] for name in (*INSTANCE_KEY, "try_number", "max_tries", "operator", "pool", "queue")},
        "state": instance["state"] or None,
        "hostname": instance["hostname"],
        "start_date": start,
        "end_date": end,
        "duration": end.timestamp() - start.timestamp() if start and end else None,
    }


def _dags(bounds: Bounds) -> list[dict[str, Any]]:
    found = [
        host.call("find_dag", dag_id=each) for each in bounds.of("dag_id") or refuse("listing DAGs; name their ids")
    ]
    return [dag for dag in found if dag]
