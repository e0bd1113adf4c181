"""The context's outlet_events, inlet_events and triggering_asset_events."""

from __future__ import annotations

import functools
import inspect
import json
import logging
from collections.abc import Callable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any, NoReturn

from airflow.basics.exceptions import UnsupportedFeature
from airflow.execution import context
from airflow.schedules import assets
from airflow.schedules.assets import Asset, AssetAlias, AssetRef, Metadata

from medusa_runtime.describe.assets import condition, listed
from medusa_runtime.files import edition
from medusa_runtime.link import events as stored_events
from medusa_runtime.link import later
from medusa_runtime.link.moments import instant

log = logging.getLogger("medusa")

_RUN_TIMES = ("logical_date", "data_interval_start", "data_interval_end", "queued_at", "start_date", "end_date")


class AssetEvent:
    def __init__(self, stored: dict[str, Any]) -> None:
        self.id = stored["id"]
        self.name, self.uri = stored["name"], stored["uri"]
        self.extra = stored.get("extra") or {}
        self.timestamp = instant(stored["timestamp"])
        self.source_aliases = [AssetAlias(name) for name in stored.get("aliases") or ()]
        self.source_dag_id = stored["source_dag_id"] or None
        self.source_task_id = stored["source_task_id"] or None
        self.source_run_id = stored["source_run_id"] or None
        self.source_map_index = stored["source_map_index"]
        self.created_dagruns = [_caused_run(run) for run in stored.get("created_dagruns", ())]
        self.source_dag_run = self.source_task_instance = None
        if self.source_run_id:
            run = {"dag_id": self.source_dag_id, "run_id": self.source_run_id}
            date = instant(stored["source_logical_date"])
            self.source_dag_run = SimpleNamespace(
                **run,
                logical_date=date,
                execution_date=date,
                data_interval_start=instant(stored["source_data_interval_start"]),
                data_interval_end=instant(stored["source_data_interval_end"]),
            )
            self.source_task_instance = SimpleNamespace(
                **run, task_id=self.source_task_id, map_index=self.source_map_index, xcom_pull=self._xcom_pull
            )

    def _xcom_pull(self, *, key: str = "return_value", default: Any = None) -> Any:
        return context.get_current_context()["ti"].xcom_pull(
            self.source_task_id,
            self.source_dag_id,
            key,
            run_id=self.source_run_id,
            map_indexes=self.source_map_index,
            default=default,
        )

    @property
    def asset(self) -> Asset:
        return _defined(Asset.ref(uri=self.uri)) or Asset(self.name, self.uri)

    dataset = asset

    def __repr__(self) -> str:
        return f"AssetEvent(uri={self.uri!r}, extra={self.extra!r}, source_dag_id={self.source_dag_id!r})"


def _caused_run(stored: dict[str, Any]) -> SimpleNamespace:
    times = {name: instant(stored[name]) for name in _RUN_TIMES}
    return SimpleNamespace(**{**stored, **times}, execution_date=times["logical_date"])


def of_own_run() -> list[AssetEvent]:
    return [AssetEvent(stored) for stored in stored_events.of_own_run()]


def _defined(reference: AssetRef) -> Asset | None:
    return next(filter(reference.matches, assets.known), None)


def resolve(reference: AssetRef, ask: bool = True) -> Asset:
    """Give the asset that is meant: one of this file's, or else the one that was last updated under that name."""
    if asset := _defined(reference):
        return asset
    latest = stored_events.latest(**condition(reference)) if ask else None
    if latest:
        return AssetEvent(latest).asset
    return Asset(*condition(reference).values())


def _key(key: Any) -> Any:
    """Airflow 2 lets a URI stand for its dataset."""
    if isinstance(key, str):
        key = Asset.ref(uri=key)
    if not isinstance(key, (Asset, AssetAlias, AssetRef)):
        raise KeyError(f"{key!r} is not an asset or an alias")
    return resolve(key) if isinstance(key, AssetRef) else key


class _ByAsset(Mapping[Any, Any]):
    def for_asset(self, *, name: str = "", uri: str = "") -> Any:
        return self[Asset(name, uri) if name and uri else Asset.ref(name=name, uri=uri)]

    def for_asset_alias(self, *, name: str) -> Any:
        return self[AssetAlias(name)]


class OutletEvent:
    def __init__(self) -> None:
        self.extra: dict[str, Any] = {}
        self.added: list[tuple[Asset, dict[str, Any]]] = []

    def add(self, asset: Any, extra: dict[str, Any] | None = None) -> None:
        """Update an asset through this alias."""
        self.added.append((_key(asset), extra or {}))

    def add_partitions(self, keys: Any) -> NoReturn:
        raise UnsupportedFeature(later.PARTITIONS.with_advice("add_partitions"))


class OutletEvents(_ByAsset):
    def __init__(self) -> None:
        self._events: dict[Any, OutletEvent] = {}

    def __getitem__(self, key: Any) -> OutletEvent:
        return self._events.setdefault(_key(key), OutletEvent())

    def __iter__(self) -> Iterator[Any]:
        return iter(self._events)

    def __len__(self) -> int:
        return len(self._events)

    def updates(self, outlets: Any) -> list[dict[str, Any]]:
        """Give a flow.AssetUpdate for each outlet, and for each asset that was added to an alias among them."""
        found: dict[tuple[Asset, str], dict[str, Any]] = {}

        def update(asset: Asset, extra: Any) -> dict[str, Any]:
            if not isinstance(extra, dict):
                raise TypeError(f"the extra of an event of {asset.name} must be a dict, not {type(extra).__name__}")
            fresh = {"name": asset.name, "uri": asset.uri, "extra": extra, "aliases": []}
            return found.setdefault((asset, json.dumps(extra, allow_nan=False)), fresh)

        declared, aliases = (
            outlet_assets(outlets),
            [each for each in listed(outlets) if isinstance(each, AssetAlias)],
        )
        for asset in declared:
            update(asset, self[asset].extra)
        for alias in aliases:
            for asset, extra in self[alias].added:
                update(asset, extra)["aliases"].append(alias.name)
        added = {asset for asset, _ in found}
        for key in self._events.keys() - {*aliases, *added}:
            log.warning("%r is not among the task's outlets, so it gets no event", key)
        return list(found.values())


def outlet_assets(outlets: Any) -> list[Asset]:
    resolved = (resolve(each, ask=False) if isinstance(each, AssetRef) else each for each in listed(outlets))
    return list(dict.fromkeys(each for each in resolved if isinstance(each, Asset)))


class InletEvents(_ByAsset):
    """The past events of each inlet, the oldest first."""

    def __init__(self, inlets: Any) -> None:
        self._inlets = listed(inlets)

    def __getitem__(self, key: Any) -> list[AssetEvent]:
        key = self._inlets[key] if isinstance(key, int) else Asset.ref(uri=key) if isinstance(key, str) else key
        return [AssetEvent(stored) for stored in stored_events.history(**condition(key))]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._inlets)

    def __len__(self) -> int:
        return len(self._inlets)

    def __repr__(self) -> str:
        return f"InletEvents({self._inlets!r})"


class TriggeringEvents(_ByAsset):
    """The events that made the run. Airflow 2 lists them by URI, and Airflow 3 by asset and by alias."""

    def __init__(self, is_asset_triggered: bool) -> None:
        self._is_asset_triggered = is_asset_triggered

    @functools.cached_property
    def _events(self) -> dict[Any, list[AssetEvent]]:
        found: dict[Any, list[AssetEvent]] = {}
        for event in of_own_run() if self._is_asset_triggered else ():
            for key in [event.uri] if edition.major() == 2 else [event.asset, *event.source_aliases]:
                found.setdefault(key, []).append(event)
        return found

    def __getitem__(self, key: Any) -> list[AssetEvent]:
        if isinstance(key, str) and key.isidentifier() and key not in self:
            raise KeyError(key)  # Jinja tries an attribute as a key.
        key = _key(key)
        events = dict.fromkeys(event for each in self._events.values() for event in each)
        if isinstance(key, AssetAlias):
            return [event for event in events if key in event.source_aliases]
        return [event for event in events if event.uri == key.uri]

    def __contains__(self, key: object) -> bool:
        return any(key in (each, getattr(each, "uri", each)) for each in self._events)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._events)

    def __len__(self) -> int:
        return len(self._events)

    def __repr__(self) -> str:
        return repr(self._events)


def call_yielding(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a function that may be a generator of Metadata, and give what it returns."""
    result = function(*args, **kwargs)
    if not (inspect.isgenerator(result) and inspect.isgeneratorfunction(function)):
        return result
    events = context.get_current_context()["outlet_events"]
    while True:
        try:
            item = next(result)
        except StopIteration as end:
            return end.value
        if not isinstance(item, Metadata):
            log.warning("A task may yield only Metadata, so a %s is dropped", type(item).__name__)
            continue
        events[item.asset].extra.update(item.extra)
        if item.alias:
            events[item.alias].add(item.asset, item.extra)
