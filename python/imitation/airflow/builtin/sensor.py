"""The base of sensors: tasks that poke until something has happened."""

from __future__ import annotations

import time
from datetime import timedelta
from typing import Any, TypeVar

from airflow.basics.exceptions import (
    AirflowException,
    AirflowFailException,
    AirflowSensorTimeout,
    AirflowSkipException,
    AirflowTaskTimeout,
)
from airflow.execution.pauses import AirflowRescheduleException, TaskDeferralTimeout
from airflow.graph.operator import BaseOperator
from airflow.services import timezone
from airflow.services.configuration import conf
from airflow.services.timezone import as_timedelta

T = TypeVar("T", bound=type)

# From this interval on, to start a process for each poke costs less than to hold a slot.
_LONG_REST_SECONDS = 30


class PokeReturnValue:
    def __init__(self, is_done: bool, xcom_value: Any = None) -> None:
        self.is_done = is_done
        self.xcom_value = xcom_value

    def __bool__(self) -> bool:
        return bool(self.is_done)


def _seconds(value: timedelta | float, name: str) -> float:
    seconds = as_timedelta(value, name).total_seconds()
    if seconds < 0:
        raise AirflowException(f"{name} must not be negative")
    return seconds


def poke_mode_only(cls: T) -> T:
    """Mark a sensor that keeps state between its pokes."""
    cls._poke_mode_only = True  # type: ignore[attr-defined]
    return cls


class BaseSensorOperator(BaseOperator):
    valid_modes = ("poke", "reschedule")
    deferrable = False
    _poke_mode_only = False
    _keeps_no_state = False

    def __init__(
        self,
        *,
        poke_interval: timedelta | float = 60,
        timeout: timedelta | float | None = None,
        mode: str = "poke",
        soft_fail: bool = False,
        silent_fail: bool = False,
        never_fail: bool = False,
        exponential_backoff: bool = False,
        max_wait: timedelta | float | None = None,
        deferrable: bool = False,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        if mode not in self.valid_modes:
            raise AirflowException(f"a sensor's mode must be 'poke' or 'reschedule', not {mode!r}")
        if soft_fail and never_fail:
            raise ValueError("give only one of soft_fail and never_fail")
        if mode == "reschedule" and self._poke_mode_only:
            raise ValueError(f"{self.task_type} works only with mode='poke'")
        self._is_deferrable = deferrable
        self.poke_interval = _seconds(poke_interval, "poke_interval")
        self.timeout = _seconds(conf.getfloat("sensors", "default_timeout") if timeout is None else timeout, "timeout")
        self.mode = mode
        self.soft_fail = soft_fail
        self.silent_fail = silent_fail
        self.never_fail = never_fail
        self.exponential_backoff = exponential_backoff
        self.max_wait = None if max_wait is None else timedelta(seconds=_seconds(max_wait, "max_wait"))

    @property
    def reschedule(self) -> bool:
        return self.mode == "reschedule"

    def poke(self, context: Any) -> bool | PokeReturnValue:
        raise NotImplementedError(f"{self.task_type} has no poke method")

    def execute(self, context: Any) -> Any:
        try:
            return self._wait(context)
        except (AirflowSensorTimeout, AirflowTaskTimeout, AirflowFailException) as error:
            if self.soft_fail or self.never_fail:
                raise AirflowSkipException(str(error)) from error
            raise

    def resume_execution(self, next_method: str, next_kwargs: dict[str, Any] | None, context: Any) -> Any:
        try:
            try:
                return super().resume_execution(next_method, next_kwargs, context)
            except TaskDeferralTimeout as error:
                raise AirflowSensorTimeout(*error.args) from error
        except AirflowException as error:
            if self.soft_fail or self.never_fail:
                raise AirflowSkipException(str(error)) from error
            raise

    def _wait(self, context: Any) -> Any:
        instance = context.get("ti")
        # A sensor that another task calls by hand has no reschedules of its own.
        is_the_task = getattr(instance, "task", None) is self
        leaves = is_the_task and (self.reschedule or self._may_leave())
        since = ((leaves and instance.sensing_since) or timezone.utcnow()).timestamp()
        pokes = instance.pokes if leaves else 0
        while True:
            answer = self._poke_once(context)
            if answer:
                return answer.xcom_value if isinstance(answer, PokeReturnValue) else None
            remaining = since + self.timeout - time.time()
            if remaining <= 0:
                raise AirflowSensorTimeout(f"the sensor timed out after {self.timeout:g} s")
            rest = self._rest(pokes, remaining)
            if leaves:
                raise AirflowRescheduleException(timezone.utcnow() + timedelta(seconds=rest))
            time.sleep(rest)
            pokes += 1

    def _rest(self, pokes: int, remaining: float) -> float:
        if not self.exponential_backoff:
            return self.poke_interval  # The last poke may so come after the timeout, and it still counts.
        doubled = min(max(self.poke_interval, 1 if pokes else 0) * 2.0 ** min(pokes, 64), remaining)
        return min(doubled, self.max_wait.total_seconds()) if self.max_wait else doubled

    def _may_leave(self) -> bool:
        """Say whether a sensor in poke mode is known to lose nothing if it rests outside its process.

        That is known only of a sensor that runs none of the user's code, which may keep state anywhere.
        """
        has_own_class = not type(self).__module__.startswith("airflow.")
        has_own_methods = any(callable(getattr(type(self), name, None)) for name in vars(self))
        has_hooks = self._pre_execute_hook or self.on_execute_callback
        if has_own_class or has_own_methods or has_hooks:
            return False
        if self.execution_timeout and self.execution_timeout.total_seconds() < self.timeout:
            return False
        rests_long = self.poke_interval >= _LONG_REST_SECONDS or self._is_deferrable
        return self._keeps_no_state and rests_long

    def _poke_once(self, context: Any) -> bool | PokeReturnValue:
        try:
            return self.poke(context)
        except (AirflowSensorTimeout, AirflowFailException, AirflowSkipException, AirflowRescheduleException):
            raise
        except Exception as error:
            if self.silent_fail:
                self.log.exception("The poke failed")
                return False
            if self.never_fail:
                raise AirflowSkipException(str(error)) from error
            raise
