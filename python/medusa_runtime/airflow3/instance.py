"""One attempt on Airflow 3. Airflow's own task runner executes the task, and calls its callbacks and listeners."""

from __future__ import annotations

import contextlib
import copy
import functools
import logging
import os
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import structlog
from airflow import settings
from airflow.sdk.api.datamodels._generated import DagRunState, TaskInstanceState
from airflow.sdk.execution_time import task_runner
from airflow.sdk.execution_time.context import set_current_context

from medusa_runtime import interface
from medusa_runtime.airflow3 import models, subprocesses
from medusa_runtime.airflow3.supervisor import Supervisor
from medusa_runtime.describe import assets, callbacks, classes, deferrals, mapping, reports, triggers
from medusa_runtime.interface import Facts, Report, Task
from medusa_runtime.link import events as stored_events
from medusa_runtime.link import host, moments
from medusa_runtime.real import endings

log = logging.getLogger("medusa")

# The attempt that is running, for the hooks below.
_running: list[Instance] = []


def install_hooks() -> None:
    """Hear of three things that Airflow's task runner does, and does not tell its supervisor in full."""
    instance_class = task_runner.RuntimeTaskInstance
    render = instance_class.render_templates
    push = instance_class.xcom_push
    defer = task_runner._defer_task

    @functools.wraps(render)
    def render_templates(self: Any, *arguments: Any, **options: Any) -> Any:
        original = render(self, *arguments, **options)
        for attempt in _running:
            attempt.after_rendering()
        return original

    @functools.wraps(push)
    def xcom_push(self: Any, key: str, value: Any) -> None:
        push(self, key, value)
        for attempt in _running:
            attempt.supervisor.skipped.update(endings.skipped_by(self.task, key, value))

    def defer_task(deferred: Any, *arguments: Any, **options: Any) -> Any:
        for attempt in _running:
            attempt.deferred = deferred
        return defer(deferred, *arguments, **options)

    instance_class.render_templates, instance_class.xcom_push = render_templates, xcom_push
    task_runner._defer_task = defer_task
    if hasattr(task_runner, "TypeAdapter"):
        # The task runner makes the same one anew for each template field, which costs a quarter of a short task.
        task_runner.TypeAdapter = functools.cache(task_runner.TypeAdapter)


def forget() -> None:
    """Forget the attempt that has run in this process."""
    _running.clear()


class Instance(interface.Instance):
    def __init__(self, task: Task, facts: Facts, load_again: Callable[[], Task], supervisor: Supervisor) -> None:
        self._facts = facts
        self._load_again = load_again
        self._try = deferrals.Try(facts)
        self._started = self._try.started or datetime.now(moments.utc)
        self._on_rendered: Callable[[], None] | None = None
        self._resumption: deferrals.Resumption | None = None
        self._log = structlog.get_logger(logger_name="task")
        self.deferred: Any = None
        self.supervisor = supervisor
        supervisor.facts, supervisor.dag = facts, task.dag
        if facts.get("base_url"):
            os.environ["AIRFLOW__API__BASE_URL"] = facts["base_url"]
        self._open(task)

    def _open(self, task: Task) -> None:
        facts = self._facts
        identity = models.make(
            "TaskInstance",
            **facts,
            id=models.instance_id(facts),
            dag_version_id=models.instance_id(facts),
            queue=task.queue,
        )
        bundle = SimpleNamespace(name="medusa", version=None, path=Path(settings.DAGS_FOLDER))
        self._ti = task_runner.RuntimeTaskInstance.model_construct(
            **identity.model_dump(exclude_unset=True),
            task=task,
            bundle_instance=bundle,
            _ti_context_from_server=self._run_context(task),
            max_tries=facts["max_tries"],
            start_date=self._started,
            state=TaskInstanceState.RUNNING,
        )
        self.context = self._ti.get_template_context()

    def _run_context(self, task: Task) -> Any:
        facts = self._facts
        events = stored_events.of_own_run() if assets.may_have_events(facts["run_type"], task.dag) else ()
        run = {**facts, "state": "running", "start_date": facts["run_start_date"]}
        consumed = [models.consumed_event(event, task.dag) for event in events]
        return models.make(
            "TIRunContext",
            dag_run=models.make("DagRun", **models.run_fields(run, consumed)),
            task_reschedule_count=facts.get("pokes", 0),
            max_tries=facts["max_tries"],
            should_retry=facts["try_number"] <= facts["max_tries"],
            upstream_map_indexes=self._upstream_map_indexes(task),
            next_method=self._resumption and self._resumption.method,
            # Airflow reads these before it resumes the task, so they are an empty dict in its stored form.
            next_kwargs=self._resumption and {"__type": "dict", "__var": {}},
        )

    def _upstream_map_indexes(self, task: Task) -> dict[str, Any]:
        """Say which instances of a parent in a mapped group this one reads: its own sibling, or from outside all."""
        own_group = mapping.mapped_group(task.task_group)
        indexes: dict[str, Any] = {}
        for parent in task.upstream_list:
            group = mapping.mapped_group(parent.task_group)
            if group is None:
                indexes[parent.task_id] = None
            elif own_group is not None and own_group.group_id == group.group_id:
                indexes[parent.task_id] = self._facts["map_index"]
            else:
                query = {"dag_ids": [task.dag_id], "run_ids": [self._facts["run_id"]], "task_ids": [parent.task_id]}
                found = host.call("find_instances", **query)["instances"]
                indexes[parent.task_id] = sorted(
                    each["map_index"] for each in found if each["map_index"] >= 0 and each["state"] != "removed"
                )
        return indexes

    def as_current(self) -> contextlib.AbstractContextManager[Any]:
        current: contextlib.AbstractContextManager[Any] = set_current_context(self.context)
        return current

    def render(self) -> None:
        self._ti.render_templates(context=self.context)

    def after_rendering(self) -> None:
        on_rendered, self._on_rendered = self._on_rendered, None
        if on_rendered is None:  # The task renders its templates again by itself.
            return
        task = self.task
        if classes.is_a(task, "_BasePythonVirtualenvOperator"):
            subprocesses.offer(self.supervisor)
        if self._resumption:
            # The arguments go straight to the operator, as each release has its own way to store them.
            task.__dict__["resume_execution"] = functools.partial(endings.resume, task, self._resumption)
        elif triggers.starts_from_trigger(task):
            task.__dict__["execute"] = lambda context: triggers.defer_at_start(task)
        on_rendered()

    def run(self, on_rendered: Callable[[], None], is_stopped: Callable[[], bool]) -> Report:
        _running[:] = [self]
        self._resumption = self._try.resumption(self._ti)
        if self._resumption:
            self._open(self.task)
        while True:
            self._on_rendered = on_rendered
            state, message, error = self._run_once()
            if state != TaskInstanceState.DEFERRED or host.failure:
                break
            task_runner.finalize(self._ti, state, self.context, self._log, error)
            leaving = self._try.leave(self.deferred, self.task)
            if leaving:
                return leaving
            self._resumption = self._try.wait_here(self.deferred, self.task, self._ti)
            self._open(self._load_again())
        if error is None and host.failure:
            error = host.failure
            state = (
                TaskInstanceState.UP_FOR_RETRY
                if self._facts["try_number"] <= self._facts["max_tries"]
                else TaskInstanceState.FAILED
            )
            reports.print_failure(error)
        report = self._report(state, message, error)
        is_silent = is_stopped() or bool(self._facts.get("no_callbacks"))
        if not is_silent:
            callbacks.secure_outcome(self.task, report)
        self._finalize(state, error, is_silent)
        return {**report, "called_back": True, "mailed": True}

    def _run_once(self) -> tuple[Any, Any, BaseException | None]:
        try:
            task_runner.get_listener_manager().hook.on_starting(component=task_runner.TaskRunnerMarker())
        except Exception:
            log.exception("A listener has failed")
        outcome: tuple[Any, Any, BaseException | None] = task_runner.run(self._ti, self.context, self._log)
        return outcome

    def _finalize(self, state: Any, error: BaseException | None, is_silent: bool) -> None:
        """Call the callbacks and the listeners, and send the mail. Nothing that they do changes the outcome."""
        self._ti.state, self.context["exception"] = state, error
        if is_silent:
            self._ti.task = endings.without_callbacks(copy.copy(self._ti.task))
        try:
            task_runner.finalize(self._ti, state, self.context, self._log, error)
        except (Exception, SystemExit, host.TaskAPIError) as fault:
            reports.print_failure(fault)

    def _report(self, state: Any, message: Any, error: BaseException | None) -> Report:
        if state == TaskInstanceState.SUCCESS:
            return {"state": "success", "skip": sorted(self.supervisor.skipped), "assets": _asset_updates(message)}
        if state == TaskInstanceState.SKIPPED:
            return reports.skipped("")
        if state == TaskInstanceState.UP_FOR_RESCHEDULE:
            return reports.rescheduled(message.reschedule_date.timestamp())
        if state not in (TaskInstanceState.FAILED, TaskInstanceState.UP_FOR_RETRY):
            host.refuse(f"the task state {state.value}")
        # Only a TriggerDagRunOperator fails with no exception.
        error = error or RuntimeError("the run to be triggered exists already, or it has failed")
        return reports.failed(error, is_final=state == TaskInstanceState.FAILED)

    def set_outcome(self, callback: dict[str, Any]) -> None:
        self._ti.state = TaskInstanceState(callback["state"]) if callback["state"] else None
        self._ti.start_date = moments.instant(callback["start_date"]) or self._started
        self._ti.end_date = moments.instant(callback["end_date"])
        self.context["dag_run"].state = DagRunState(callback["run_state"] or "running")


def _asset_updates(message: Any) -> list[dict[str, Any]]:
    """Give a flow.AssetUpdate for each outlet, and for each asset that was added to an alias among them."""
    outlets, events = message.task_outlets or (), message.outlet_events or ()
    updates = endings.AssetUpdates()
    extras = {event["dest_asset_key"]["uri"]: event["extra"] for event in events if "source_alias_name" not in event}
    for outlet in outlets:
        if outlet.type != "AssetAlias":
            asset = _resolved(outlet.name, outlet.uri)
            updates.add(asset, extras.get(asset["uri"]))
    aliases = {outlet.name for outlet in outlets if outlet.type == "AssetAlias"}
    for event in events:
        if event.get("source_alias_name") in aliases:
            updates.add(event["dest_asset_key"], event["extra"], event["source_alias_name"])
    return updates.listed()


def _resolved(name: str | None, uri: str | None) -> dict[str, Any]:
    """A reference has only a name or a URI."""
    known = [] if name and uri else host.call("find_assets", **({"name": name} if name else {"uri": uri}))
    asset: dict[str, Any] = known[0] if known else {"name": name or uri, "uri": uri or name}
    return asset
