"""Gives the rows of Airflow's tables of datasets, and the events that a task's success makes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from medusa_runtime.airflow2.bounds import Bounds, Row
from medusa_runtime.airflow2.tables import Tables
from medusa_runtime.describe import assets
from medusa_runtime.interface import DAG, Context, Task
from medusa_runtime.link import events as stored_events
from medusa_runtime.link import host
from medusa_runtime.link.host import refuse
from medusa_runtime.link.moments import instant
from medusa_runtime.real import endings


def condition(dag: DAG) -> Any:
    """Before 2.10 the DAG kept it, and before 2.9 it was a list."""
    wanted = getattr(dag.timetable, "dataset_condition", None)
    if wanted is None or "Null" in type(wanted).__name__:
        wanted = getattr(dag, "dataset_triggers", None)
    return None if wanted == [] else wanted


def updates(task: Task, context: Context) -> list[dict[str, Any]]:
    """Give a flow.AssetUpdate for each outlet, and for each dataset that was added to an alias among them."""
    found, events = endings.AssetUpdates(), context.get("outlet_events")
    for outlet in assets.listed(task.outlets):
        if assets.is_concrete(outlet):
            found.add(assets.identity(outlet), None if events is None else events[outlet].extra)
        elif assets.is_alias(outlet):
            accessor = events[outlet]
            # In 2.10.0 an alias took only one dataset, and kept its extra for itself.
            added = getattr(accessor, "dataset_alias_events", None) or [getattr(accessor, "dataset_alias_event", None)]
            for event in filter(None, added):
                uri = event["dest_dataset_uri"]
                found.add({"name": uri, "uri": uri}, event.get("extra", accessor.extra), outlet.name)
    return found.listed()


class _Numbers:
    """Numbers names as they are seen. Medusa has no ids for datasets and aliases."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def of(self, name: str) -> int:
        return self._numbers.setdefault(name, len(self._numbers) + 1)

    def names(self, numbers: list[int] | None) -> list[str]:
        names = list(self._numbers)
        if not all(0 < number <= len(names) for number in numbers or ()):
            refuse("finding a dataset or an alias by an id that this task has not read; use its URI or its name")
        return [names[number - 1] for number in numbers or ()]


class Datasets:
    """Each method that is named after a table gives at least the rows within some bounds."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._uris, self._aliases = _Numbers(), _Numbers()
        # An event never changes, so those that have been seen can be found again by id.
        self._seen: dict[int, dict[str, Any]] = {}

    def _events(self, **query: str) -> list[dict[str, Any]]:
        events = stored_events.history(**query) if query else stored_events.of_own_run()
        self._seen.update((event["id"], event) for event in events)
        return events

    def _events_by_id(self, ids: list[int] | None) -> list[dict[str, Any]]:
        return [self._seen[each] for each in ids] if ids and self._seen.keys() >= set(ids) else []

    def _events_of(self, uris: list[str]) -> list[dict[str, Any]]:
        return [event for uri in uris or _stored_uris() for event in self._events(uri=uri)]

    def dataset(self, bounds: Bounds) -> list[Row]:
        uris = self._uris.names(bounds.of("id")) or [
            stored for uri in bounds.of("uri") or [""] for stored in _stored_uris(uri=uri)
        ]
        extras = {each.uri: each.extra for each in _declared(self._tables.task)}
        return [{"id": self._uris.of(uri), "uri": uri, "extra": extras.get(uri) or {}} for uri in uris]

    def dataset_event(self, bounds: Bounds) -> Iterator[Row]:
        for event in self._events_by_id(bounds.of("id")) or self._events_of(self._uris.names(bounds.of("dataset_id"))):
            yield {
                **{name: event[name] or None for name in ("source_dag_id", "source_task_id", "source_run_id")},
                "id": event["id"],
                "dataset_id": self._uris.of(event["uri"]),
                "extra": event.get("extra") or {},
                "source_map_index": event["source_map_index"],
                "timestamp": instant(event["timestamp"]),
            }

    def dagrun_dataset_event(self, bounds: Bounds) -> list[Row]:
        own = {"dag_run_id": self._tables.own_run.get("id")}
        if not bounds.is_only(own):
            refuse("reading an event's created_dagruns, or which dataset events made another run")
        return [{**own, "event_id": event["id"]} for event in self._events()]

    def _named_aliases(self, names: list[str]) -> list[str]:
        return names or refuse("listing dataset aliases; name them")

    def dataset_alias(self, bounds: Bounds) -> list[Row]:
        names = self._named_aliases(bounds.of("name") or self._aliases.names(bounds.of("id")))
        return [{"id": self._aliases.of(name), "name": name} for name in names]

    def dataset_alias_dataset(self, bounds: Bounds) -> Iterator[Row]:
        for name in self._named_aliases(self._aliases.names(bounds.of("alias_id"))):
            for uri in _stored_uris(alias=name):
                yield {"alias_id": self._aliases.of(name), "dataset_id": self._uris.of(uri)}

    def dataset_alias_dataset_event(self, bounds: Bounds) -> Iterator[Row]:
        events = self._events_by_id(bounds.of("event_id"))
        for name in [] if events else self._named_aliases(self._aliases.names(bounds.of("alias_id"))):
            events += self._events(alias=name)
        for event in events:
            yield from (
                {"alias_id": self._aliases.of(name), "event_id": event["id"]} for name in event.get("aliases", ())
            )


def _stored_uris(**query: str) -> list[str]:
    return [asset["uri"] for asset in host.call("find_assets", **query)]


def _declared(task: Task) -> list[Any]:
    """Medusa keeps only a dataset's URI. Its extra is the one that the task's DAG gives it."""
    return assets.declared(task.dag, condition(task.dag)) if task else []
