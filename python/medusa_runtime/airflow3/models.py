"""Makes the models of the installed Airflow from Medusa's JSON. Their fields differ from one release to the next."""

from __future__ import annotations

import uuid
from typing import Any

from airflow.sdk.api.datamodels import _generated
from airflow.sdk.execution_time import comms

from medusa_runtime.describe import assets
from medusa_runtime.interface import DAG, Facts

_RUN_TYPES = ("asset_triggered", "backfill", "manual", "scheduled")


def make(model: str, /, **fields: Any) -> Any:
    """Leave out the fields that this release does not know, and give None for those that Medusa does not."""
    kind = getattr(comms, model, None) or getattr(_generated, model)
    known = {field.alias or name: field for name, field in kind.model_fields.items()}
    missing = {name: None for name, field in known.items() if field.is_required()}
    return kind.model_validate({**missing, **{name: value for name, value in fields.items() if name in known}})


def instance_id(facts: Facts) -> uuid.UUID:
    """Each try has an id of its own, as in Airflow."""
    parts = [facts[name] for name in ("dag_id", "run_id", "task_id", "map_index", "try_number")]
    return uuid.uuid5(uuid.NAMESPACE_URL, repr(parts))


def run_fields(run: dict[str, Any], events: list[Any]) -> dict[str, Any]:
    """Give the fields of a DagRun, from a run as find_runs gives it."""
    return {
        **run,
        "run_type": run["run_type"] if run["run_type"] in _RUN_TYPES else "manual",
        "start_date": run.get("start_date") or run["run_after"],
        "conf": run.get("conf") or {},
        "clear_number": run.get("clear_number", 0),
        "triggering_user_name": run.get("triggered_by") or None,
        "consumed_asset_events": events,
    }


def asset_fields(stored: dict[str, Any], dag: DAG | None) -> dict[str, Any]:
    """Medusa keeps only an asset's name and URI. Its group and extra are those that this DAG gives it."""
    declared = assets.declared(dag, getattr(dag.timetable, "asset_condition", None)) if dag else []
    own = next((asset for asset in declared if asset.uri == stored["uri"]), None)
    return {
        "name": stored["name"],
        "uri": stored["uri"],
        "group": own.group if own else "asset",
        "extra": own.extra if own else {},
    }


def consumed_event(event: dict[str, Any], dag: DAG) -> Any:
    asset = make("AssetReferenceAssetEventDagRun", **asset_fields(event, dag))
    aliases = [{"name": name} for name in event.get("aliases") or ()]
    return make("AssetEventDagRunReference", **_event_fields(event), asset=asset, source_aliases=aliases)


def past_event(event: dict[str, Any], dag: DAG | None) -> Any:
    asset = make("AssetResponse", **asset_fields(event, dag))
    runs = [_caused_run(run) for run in event.get("created_dagruns", ())]
    return make("AssetEventResponse", **_event_fields(event), asset=asset, created_dagruns=runs)


def _caused_run(run: dict[str, Any]) -> Any:
    """The model needs a start date, so a run that has yet to start gives the time at which it was queued."""
    return make("DagRunAssetReference", **{**run, "start_date": run["start_date"] or run["queued_at"]})


def _event_fields(event: dict[str, Any]) -> dict[str, Any]:
    sources = {name: event[name] or None for name in ("source_dag_id", "source_task_id", "source_run_id")}
    return {
        **sources,
        "id": event["id"],
        "timestamp": event["timestamp"],
        "extra": event.get("extra") or {},
        "source_map_index": event["source_map_index"],
    }
