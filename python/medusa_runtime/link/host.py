"""The way to Medusa from user code: calls that it answers, and notes of what was read."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

T = TypeVar("T")

PATIENCE_SECONDS = 600.0
FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 10.0


class TaskAPIError(BaseException):
    """Medusa refused a call, or never answered it.

    It is no Exception, because Airflow and DAG files catch those and carry on with a default value.
    """


class Unavailable(Exception):
    """A call may succeed if it is repeated."""


class Transport:
    """Carries calls. This one serves a file that is run outside Medusa, where nothing is stored or hidden."""

    def call(self, method: str, params: dict[str, Any]) -> Any:
        if method in ("variable", "connection"):
            return {"text": None}
        if method in ("hide", "redact"):
            return params["value"] if method == "redact" else None
        raise TaskAPIError(f"{method} works only in a task that Medusa runs")

    def note(self, kind: str, name: str, value: str | None = None) -> None:
        """Record an input. Only an evaluation has a use for it."""


transport = Transport()
# The first call that failed, or the first refusal. It fails the attempt, even if the task catches the error.
failure: BaseException | None = None
# Set once Medusa has been given up, so that later calls do not wait as long again.
outage: TaskAPIError | None = None


def call(method: str, **params: Any) -> Any:
    try:
        return persist(lambda: transport.call(method, params))
    except TaskAPIError as error:
        fail(error)


def fail(error: TaskAPIError) -> NoReturn:
    """Raise the error of a question that has no true answer."""
    remember(error)
    raise error


def remember(error: BaseException) -> None:
    """Make an error count even if it is caught, since a fallback would then pass for Airflow's answer."""
    global failure
    failure = failure or error


def forgive(error: BaseException) -> None:
    """Take back an error that Medusa itself has caught, and that decides nothing."""
    global failure
    if failure is error:
        failure = None


def raise_failure() -> None:
    if failure:
        raise failure


def refuse(what: str) -> NoReturn:
    fail(TaskAPIError(f"Medusa does not support {what}"))


def persist(attempt: Callable[[], T]) -> T:
    """Repeat a request, with growing pauses, while Medusa is unavailable."""
    global outage
    deadline, pause = time.monotonic() + PATIENCE_SECONDS, FIRST_PAUSE_SECONDS
    while not outage:
        try:
            return attempt()
        except Unavailable as error:
            if time.monotonic() >= deadline:
                outage = TaskAPIError(f"Medusa's task API gave no answer in {PATIENCE_SECONDS:.0f} s: {error}")
            else:
                logging.getLogger("medusa").warning("Medusa's task API is unavailable (%s); trying again", error)
                time.sleep(pause)
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
    raise outage
