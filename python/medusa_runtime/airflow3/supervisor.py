"""Answers the messages that a task of Airflow 3 sends to its supervisor, with calls to Medusa.

A message, or a field of one, that has no true answer here fails the attempt by name.
"""

from __future__ import annotations

import importlib
import json
import os
from collections.abc import Callable
from typing import Any

from airflow.sdk import Connection, get_current_context
from airflow.sdk.exceptions import ErrorType

from medusa_runtime.airflow3 import models
from medusa_runtime.describe import classes
from medusa_runtime.interface import DAG, Facts, Task, runtime
from medusa_runtime.link import events as stored_events
from medusa_runtime.link import host, later, masking, moments, settings, xcom
from medusa_runtime.link.host import refuse
from medusa_runtime.real import xcoms

_XCOM = "key dag_id run_id task_id"
_INSTANCES = "dag_id map_index task_ids task_group_id logical_dates run_ids"
_EVENTS = "after before limit ascending"
# These say how the task ended. Instance reads them from what the task runner returns.
_ENDINGS = ("DeferTask", "RescheduleTask", "RetryTask", "SucceedTask", "TaskState")
# Medusa takes these from the task itself.
_NOT_NEEDED = ("SetRenderedFields", "SetRenderedMapIndex")

_Answer = Callable[["Supervisor", Any], Any]
_ANSWERS: dict[str, tuple[_Answer, frozenset[str]]] = {}


def _answers(message: str, fields: str) -> Callable[[_Answer], _Answer]:
    """Name the message that a method answers, and the fields of it that the method honours."""

    def register(method: _Answer) -> _Answer:
        _ANSWERS[message] = method, frozenset(["type", *fields.split()])
        return method

    return register


def _not_found(error: ErrorType, **detail: Any) -> Any:
    return models.make("ErrorResponse", error=error, detail=detail)


def _stamps(dates: Any) -> list[str]:
    return [moments.stamp(date, "a logical date") for date in dates or ()]


def _word(state: Any) -> str:
    return str(getattr(state, "value", state))


def in_airflows_form(value: Any) -> Any:
    """An earlier task may have run on the built-in runtime."""
    if not xcom.is_tagged(value):
        return value
    try:
        serde = importlib.import_module("airflow.sdk.serde")
    except ImportError:
        serde = importlib.import_module("airflow.serialization.serde")
    return serde.serialize(xcom.decode(value))


class Supervisor:
    """Takes the place of task_runner.SUPERVISOR_COMMS."""

    def __init__(self) -> None:
        # These are empty while a file is only being loaded.
        self.facts: Facts = {}
        self.dag: DAG | None = None
        self.skipped: set[str] = set()

    def send(self, msg: Any) -> Any:
        name = type(msg).__name__
        _refuse_later_features(name, msg)
        if name in _ENDINGS or name in _NOT_NEEDED:
            return None
        if name not in _ANSWERS:
            refuse(f"Airflow's message {name}")
        answer, honoured = _ANSWERS[name]
        for field, declared in type(msg).model_fields.items():
            if field not in honoured and getattr(msg, field) not in (None, declared.default):
                refuse(f"the field {field} of Airflow's message {name}")
        return answer(self, msg)

    async def asend(self, msg: Any) -> Any:
        return self.send(msg)

    @_answers("MaskSecret", "value name")
    def _mask_secret(self, msg: Any) -> None:
        masking.mask_secret(msg.value, msg.name)

    @_answers("GetVariable", "key")
    def _get_variable(self, msg: Any) -> Any:
        text = settings.variable(msg.key)
        if text is None:
            return _not_found(ErrorType.VARIABLE_NOT_FOUND, key=msg.key)
        return models.make("VariableResult", key=msg.key, value=text)

    @_answers("GetVariableKeys", "prefix limit offset")
    def _get_variable_keys(self, msg: Any) -> Any:
        keys = host.call("variable_keys", prefix=msg.prefix or "")
        return models.make("VariableKeysResult", keys=keys[msg.offset :][: msg.limit], total_entries=len(keys))

    @_answers("PutVariable", "key value description")
    def _put_variable(self, msg: Any) -> None:
        settings.set_variable(msg.key, msg.value or "", msg.description)

    @_answers("DeleteVariable", "key")
    def _delete_variable(self, msg: Any) -> Any:
        settings.set_variable(msg.key, None)
        return models.make("OKResponse", ok=True)

    @_answers("GetConnection", "conn_id")
    def _get_connection(self, msg: Any) -> Any:
        text = settings.connection(msg.conn_id)
        if text is None:
            return _not_found(ErrorType.CONNECTION_NOT_FOUND, conn_id=msg.conn_id)
        with settings.parsing_connection(msg.conn_id):
            if text.lstrip().startswith("{"):
                found = Connection.from_json(json.dumps({"conn_type": "generic", **json.loads(text)}), msg.conn_id)
            else:
                found = Connection.from_uri(text.strip(), msg.conn_id)
            fields = {name: getattr(found, name) for name in ("host", "schema", "login", "password", "port", "extra")}
            return models.make(
                "ConnectionResult", conn_id=msg.conn_id, conn_type=found.conn_type or "generic", **fields
            )

    def _pull(self, msg: Any, **query: Any) -> list[Any]:
        """Give the values of one task and key, in the order of their map indexes."""
        found = host.call("pull_xcoms", **_xcom_query(msg), **query) or ()
        latest = {item["map_index"]: item["value"] for item in reversed(found)}
        values = [xcoms.marked(latest[index], self.dag, msg.dag_id, msg.task_id) for index in sorted(latest)]
        return values if runtime().site.has_xcom_backend else list(map(in_airflows_form, values))

    @_answers("GetXCom", f"{_XCOM} map_index include_prior_dates")
    def _get_xcom(self, msg: Any) -> Any:
        index = -1 if msg.map_index is None else msg.map_index
        found = self._pull(msg, map_indexes=[index], include_prior_dates=msg.include_prior_dates)
        return models.make("XComResult", key=msg.key, value=found[0] if found else None)

    @_answers("GetXComCount", _XCOM)
    def _get_xcom_count(self, msg: Any) -> Any:
        return models.make("XComCountResponse", len=host.call("count_xcoms", **_xcom_query(msg))["count"])

    @_answers("GetXComSequenceItem", f"{_XCOM} offset")
    def _get_xcom_item(self, msg: Any) -> Any:
        place = msg.offset if msg.offset >= 0 else msg.offset + self._get_xcom_count(msg).len
        found = self._pull(msg, nth=place) if place >= 0 else []
        if not found:
            return _not_found(ErrorType.XCOM_NOT_FOUND, task_id=msg.task_id, key=msg.key, offset=msg.offset)
        return models.make("XComSequenceIndexResult", root=found[0])

    @_answers("GetXComSequenceSlice", f"{_XCOM} start stop step include_prior_dates")
    def _get_xcom_slice(self, msg: Any) -> Any:
        found = self._pull(msg, include_prior_dates=msg.include_prior_dates)
        return models.make("XComSequenceSliceResult", root=found[msg.start : msg.stop : msg.step])

    def _require_own(self, msg: Any) -> None:
        named = (msg.dag_id, msg.run_id, msg.task_id, -1 if msg.map_index is None else msg.map_index)
        own = tuple(self.facts.get(name) for name in ("dag_id", "run_id", "task_id", "map_index"))
        if named != own and named != (*own[:3], -1):
            refuse(f"changing the XCom {msg.key!r} of another task instance")

    @_answers("SetXCom", f"{_XCOM} value map_index mapped_length dag_result")
    def _set_xcom(self, msg: Any) -> None:
        self._require_own(msg)
        host.call("push_xcom", key=msg.key, value=msg.value, length=msg.mapped_length)

    @_answers("DeleteXCom", f"{_XCOM} map_index")
    def _delete_xcom(self, msg: Any) -> None:
        self._require_own(msg)
        host.call("delete_xcom", key=msg.key)

    @_answers("SkipDownstreamTasks", "tasks")
    def _skip(self, msg: Any) -> None:
        self.skipped.update(task if isinstance(task, str) else task[0] for task in msg.tasks)

    @_answers("GetTaskRescheduleStartDate", "ti_id try_number")
    def _get_first_poke(self, msg: Any) -> Any:
        return models.make("TaskRescheduleStartDate", start_date=self.facts.get("sensing_since"))

    @_answers("TriggerDagRun", "dag_id run_id logical_date conf reset_dag_run note")
    def _trigger(self, msg: Any) -> Any:
        date = msg.logical_date and moments.stamp(msg.logical_date, "logical_date")
        reset = bool(msg.reset_dag_run)
        launched = host.call(
            "trigger_run", dag_id=msg.dag_id, run_id=msg.run_id, logical_date=date, conf=msg.conf, reset=reset
        )
        if launched["existed"] and not reset:
            return _not_found(ErrorType.DAGRUN_ALREADY_EXISTS, dag_id=msg.dag_id, run_id=msg.run_id)
        return models.make("OKResponse", ok=True)

    def _run(self, msg: Any) -> dict[str, Any]:
        runs = host.call("find_runs", dag_ids=[msg.dag_id], run_ids=[msg.run_id])["runs"]
        if not runs:
            raise LookupError(f"the DAG {msg.dag_id} has no run {msg.run_id}")
        run: dict[str, Any] = runs[0]
        return run

    @_answers("GetDagRun", "dag_id run_id")
    def _get_run(self, msg: Any) -> Any:
        return models.make("DagRunResult", **models.run_fields(self._run(msg), []))

    @_answers("GetDagRunState", "dag_id run_id")
    def _get_run_state(self, msg: Any) -> Any:
        return models.make("DagRunStateResult", state=self._run(msg)["state"])

    @_answers("GetDRCount", "dag_id logical_dates run_ids states")
    def _count_runs(self, msg: Any) -> Any:
        filters = {"logical_dates": _stamps(msg.logical_dates), "run_ids": msg.run_ids, "states": msg.states}
        return models.make(
            "DRCount", count=host.call("find_runs", dag_ids=[msg.dag_id], count_only=True, **filters)["count"]
        )

    @_answers("GetPreviousDagRun", "dag_id logical_date state")
    def _get_previous_run(self, msg: Any) -> Any:
        runs = host.call("find_runs", **_latest_before(msg))["runs"]
        run = models.make("DagRun", **models.run_fields(runs[0], [])) if runs else None
        return models.make("PreviousDagRunResult", dag_run=run)

    @_answers("GetPrevSuccessfulDagRun", "ti_id")
    def _get_previous_success(self, msg: Any) -> Any:
        return models.make("PrevSuccessfulDagRunResult", **host.call("previous_success") or {})

    @_answers("GetPreviousTI", "dag_id task_id logical_date map_index state")
    def _get_previous_instance(self, msg: Any) -> Any:
        query = {**_latest_before(msg), "task_ids": [msg.task_id], "map_indexes": [msg.map_index]}
        found = host.call("find_instances", **query)["instances"]
        instance = models.make("PreviousTIResponse", **_instance_fields(found[0])) if found else None
        return models.make("PreviousTIResult", task_instance=instance)

    @_answers("GetTICount", f"{_INSTANCES} states")
    def _count_instances(self, msg: Any) -> Any:
        states = ["" if state == "null" else _word(state) for state in msg.states or ()]
        found = host.call("find_instances", **_instance_query(msg), states=states, count_only=True)
        return models.make("TICount", count=found["count"])

    @_answers("GetTaskStates", _INSTANCES)
    def _get_states(self, msg: Any) -> Any:
        by_run: dict[str, dict[str, Any]] = {}
        for each in host.call("find_instances", **_instance_query(msg))["instances"]:
            name = each["task_id"] if each["map_index"] < 0 else f"{each['task_id']}_{each['map_index']}"
            by_run.setdefault(each["run_id"], {})[name] = each["state"] or None
        return models.make("TaskStatesResult", task_states=by_run)

    @_answers("GetTaskBreadcrumbs", "dag_id run_id")
    def _get_breadcrumbs(self, msg: Any) -> Any:
        ended = ["success", "failed", "skipped", "upstream_failed", "removed"]
        found = host.call("find_instances", dag_ids=[msg.dag_id], run_ids=[msg.run_id], states=ended)["instances"]
        shown = ("task_id", "map_index", "state", "operator", "duration")
        crumbs = [{name: _instance_fields(each)[name] for name in shown} for each in found]
        return models.make("TaskBreadcrumbsResult", breadcrumbs=crumbs)

    @_answers("GetDag", "dag_id")
    def _get_dag(self, msg: Any) -> Any:
        dag = _live_dag(msg.dag_id)
        fields = {"owners": ", ".join(dag["owners"] or ()), "tags": dag["tags"] or [], "relative_fileloc": dag["file"]}
        return models.make("DagResult", **{**dag, **fields}, next_dagrun=dag["next_run_after"])

    @_answers("ValidateInletsAndOutlets", "ti_id")
    def _validate_assets(self, msg: Any) -> Any:
        """In Medusa no asset is inactive: two with one URI are the same."""
        return models.make("InactiveAssetsResult", inactive_assets=[])

    @_answers("GetAssetByName", "name")
    @_answers("GetAssetByUri", "uri")
    def _get_asset(self, msg: Any) -> Any:
        query = msg.model_dump(exclude={"type"})
        found = host.call("find_assets", **query)
        if not found:
            return _not_found(ErrorType.ASSET_NOT_FOUND, **query)
        return models.make("AssetResult", **models.asset_fields(found[0], self.dag))

    @_answers("GetAssetsByAlias", "alias_name")
    def _get_assets_of_alias(self, msg: Any) -> Any:
        found = host.call("find_assets", alias=msg.alias_name)
        results = [models.make("AssetResult", **models.asset_fields(each, self.dag)) for each in found]
        return models.make("AssetsByAliasResult", assets=results)

    @_answers("GetAssetEventByAsset", f"name uri {_EVENTS}")
    def _get_asset_events(self, msg: Any) -> Any:
        return self._events(msg, {"uri": msg.uri} if msg.uri else {"name": msg.name})

    @_answers("GetAssetEventByAssetAlias", f"alias_name {_EVENTS}")
    def _get_alias_events(self, msg: Any) -> Any:
        return self._events(msg, {"alias": msg.alias_name})

    def _events(self, msg: Any, query: dict[str, str]) -> Any:
        events = [models.past_event(event, self.dag) for event in stored_events.history(**query)]
        after, before = getattr(msg, "after", None), getattr(msg, "before", None)
        events = [
            event for event in events if (after or event.timestamp) <= event.timestamp <= (before or event.timestamp)
        ]
        if not getattr(msg, "ascending", True):
            events.reverse()
        return models.make("AssetEventsResult", asset_events=events[: getattr(msg, "limit", None)])

    def _require_own_try(self, msg: Any) -> None:
        if not self.facts or msg.ti_id != models.instance_id(self.facts):
            refuse("the approval of another task instance")

    @_answers("CreateHITLDetailPayload", "ti_id subject body options defaults multiple params assigned_users")
    def _ask_approval(self, msg: Any) -> Any:
        self._require_own_try(msg)
        request = msg.model_dump(mode="json", exclude={"type"})
        params = [_form_param(name, param) for name, param in (request["params"] or {}).items()]
        fields = {**request, "params": params, "timeout_seconds": _approval_timeout(get_current_context()["task"])}
        host.call("ask_approval", key=os.urandom(16).hex(), **fields)
        return models.make("HITLDetailRequestResult", **request)

    @_answers("GetHITLDetailResponse", "ti_id")
    def _get_approval_answer(self, msg: Any) -> Any:
        self._require_own_try(msg)
        return _approval_response(host.call("approval_answer"))

    @_answers("UpdateHITLDetail", "ti_id chosen_options params_input")
    def _take_approval_defaults(self, msg: Any) -> Any:
        self._require_own_try(msg)
        choice = msg.model_dump(mode="json", include={"chosen_options", "params_input"})
        return _approval_response(host.call("take_approval_defaults", **choice))


def _form_param(name: str, param: Any) -> dict[str, Any]:
    """Give a flow.Param. Before 3.1.3, Airflow sends only a param's value."""
    if not (isinstance(param, dict) and {"value", "description", "schema"} <= param.keys()):
        return {"name": name, "default": param}
    return {"name": name, "default": param["value"], "description": param["description"], "schema": param["schema"]}


def _approval_timeout(task: Task) -> float:
    """The message leaves the timeout out, and Medusa needs it to refuse an answer that comes too late to count."""
    if not classes.is_a(task, "HITLOperator"):
        return 0
    limit = getattr(task, "response_timeout", task.execution_timeout)
    return limit.total_seconds() if limit else 0


def _approval_response(answer: dict[str, Any] | None) -> Any:
    if answer is None:
        return models.make("HITLDetailResponse", response_received=False)
    user = {"id": answer["by"], "name": answer["by"]} if answer["by"] else None
    return models.make(
        "HITLDetailResponse", **answer, response_received=True, responded_by_user=user, responded_at=answer["at"]
    )


def _refuse_later_features(name: str, msg: Any) -> None:
    if "StateStore" in name:
        refuse(later.STATE_STORES.with_advice(name))
    if any(event.get("partition_key") is not None for event in getattr(msg, "outlet_events", None) or ()):
        refuse(later.PARTITIONS.with_advice("add_partitions"))


def _xcom_query(msg: Any) -> dict[str, Any]:
    return {"dag_id": msg.dag_id, "run_id": msg.run_id, "task_ids": [msg.task_id], "key": msg.key}


def _latest_before(msg: Any) -> dict[str, Any]:
    before = msg.logical_date and moments.stamp(msg.logical_date, "logical_date")
    states = [_word(msg.state)] if msg.state else []
    return {"dag_ids": [msg.dag_id], "before": before, "states": states, "newest_first": True, "limit": 1}


def _live_dag(dag_id: str) -> dict[str, Any]:
    dag: dict[str, Any] | None = host.call("find_dag", dag_id=dag_id)
    if dag is None:
        raise LookupError(f"there is no DAG {dag_id}")
    return dag


def _instance_query(msg: Any) -> dict[str, Any]:
    task_ids = list(msg.task_ids or ())
    if msg.task_group_id:
        groups = _live_dag(msg.dag_id)["groups"]
        members = [task_id for task_id in groups if msg.task_group_id in (groups[task_id] or ())]
        if not members:
            raise LookupError(f"the DAG {msg.dag_id} has no task group {msg.task_group_id}")
        task_ids += members
    return {
        "dag_ids": [msg.dag_id],
        "task_ids": task_ids,
        "run_ids": msg.run_ids,
        "logical_dates": _stamps(msg.logical_dates),
        "map_indexes": [] if msg.map_index is None else [msg.map_index],
    }


def _instance_fields(instance: dict[str, Any]) -> dict[str, Any]:
    start, end = moments.instant(instance["start_date"]), moments.instant(instance["end_date"])
    duration = end.timestamp() - start.timestamp() if start and end else None
    return {**instance, "state": instance["state"] or None, "duration": duration}
