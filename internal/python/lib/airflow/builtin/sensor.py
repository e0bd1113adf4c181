"""The base of sensors, which poke within their task until a condition holds."""

from __future__ import annotations

import time
from datetime import timedelta
from typing import Any

from airflow.core import source
from airflow.core.configuration import conf
from airflow.core.exceptions import (
    AirflowException,
    AirflowFailException,
    AirflowSensorTimeout,
    AirflowSkipException,
    AirflowTaskTimeout,
)
from airflow.core.operator import BaseOperator
from airflow.core.timezone import as_timedelta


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


class BaseSensorOperator(BaseOperator):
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
        if mode not in ("poke", "reschedule"):
            raise AirflowException(f"a sensor's mode must be 'poke' or 'reschedule', not {mode!r}")
        if soft_fail and never_fail:
            raise ValueError("give only one of soft_fail and never_fail")
        if mode == "reschedule" or deferrable:
            source.warn("a sensor keeps its slot while it waits, even with mode='reschedule' or deferrable=True")
        self.poke_interval = _seconds(poke_interval, "poke_interval")
        self.timeout = _seconds(conf.getfloat("sensors", "default_timeout") if timeout is None else timeout, "timeout")
        self.mode = mode
        self.soft_fail = soft_fail
        self.silent_fail = silent_fail
        self.never_fail = never_fail
        self.exponential_backoff = exponential_backoff
        self.max_wait = None if max_wait is None else _seconds(max_wait, "max_wait")

    def poke(self, context: Any) -> bool | PokeReturnValue:
        raise NotImplementedError(f"{self.task_type} has no poke method")

    def execute(self, context: Any) -> Any:
        try:
            return self._wait(context)
        except (AirflowSensorTimeout, AirflowTaskTimeout, AirflowFailException) as error:
            if self.soft_fail or self.never_fail:
                raise AirflowSkipException(str(error)) from error
            raise

    def _wait(self, context: Any) -> Any:
        deadline, pause = time.monotonic() + self.timeout, self.poke_interval
        while not (answer := self._poke_once(context)):
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                raise AirflowSensorTimeout(f"the sensor timed out after {self.timeout:g} s")
            time.sleep(min(pause, remaining))
            if self.exponential_backoff:
                pause = min(2 * pause, self.max_wait or self.timeout)
        return answer.xcom_value if isinstance(answer, PokeReturnValue) else None

    def _poke_once(self, context: Any) -> bool | PokeReturnValue:
        try:
            return self.poke(context)
        except (AirflowSensorTimeout, AirflowFailException, AirflowSkipException):
            raise
        except Exception as error:
            if self.silent_fail:
                self.log.exception("The poke failed")
                return False
            if self.never_fail:
                raise AirflowSkipException(str(error)) from error
            raise
