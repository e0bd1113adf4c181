"""A task in a pod: its code is there already, and its context and its calls travel over the task API."""

from __future__ import annotations

import contextlib
import gc
import os
import shutil
import traceback
from collections.abc import Iterator
from typing import Any, NoReturn

from medusa_runtime.link import host, output
from medusa_runtime.link.web import TaskAPI
from medusa_runtime.serve import attempt, choice, trial


@contextlib.contextmanager
def _sparing_the_collector() -> Iterator[None]:
    """An import of Airflow makes many objects and little garbage, and the collector would search them again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _start_runtime(policy: choice.Policy, major: int) -> bool:
    try:
        with _sparing_the_collector():
            choice.start(major if major == policy.real_major() else 0)
        trial.check()
    except Exception as error:
        traceback.print_exc()
        host.call("report", state="failed", message=choice.start_failure(error))
        return False
    return True


def _fetch_context(api: TaskAPI) -> Any:
    try:
        return host.persist(lambda: api.fetch_json("context"))
    except host.TaskAPIError:
        if host.outage:
            # The worker knows this text as PodNotStarted, and spends no retry.
            with contextlib.suppress(OSError), open("/dev/termination-log", "r+") as termination:
                termination.write("medusa: not started")
        raise


def _remove_from_volume(home: str) -> None:
    """A volume may outlast the pod. The container's own files go with it, so the task's end does not wait for them."""
    with contextlib.suppress(OSError):
        if os.stat(home).st_dev != os.stat("/").st_dev:
            shutil.rmtree(home, ignore_errors=True)


def main(url: str, token: str, home: str) -> NoReturn:
    os.environ.pop("PYTHONHASHSEED", None)
    output.capture()
    relay = output.Relay()
    api = host.transport = TaskAPI(url, token, relay.hide)
    policy = choice.Policy(os.environ.pop("MEDUSA_RUNTIME", "auto"))
    folder = os.environ.pop("MEDUSA_TASK_FOLDER")
    status = 1
    try:
        facts = _fetch_context(api)
        if _start_runtime(policy, facts["airflow_version"]):
            status = attempt.run(folder, facts, policy)
    except (host.TaskAPIError, OSError) as error:
        print(f"The task could not start: {error}")
    output.finish()
    relay.stop()
    _remove_from_volume(home)
    # A thread that the task left behind must not keep the pod alive.
    os._exit(status)
