"""The sensors that come with Airflow."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, time, timedelta
from typing import Any

from airflow.builtin.bash import run_shell, text_environment
from airflow.builtin.sensor import BaseSensorOperator, PokeReturnValue
from airflow.core import timezone
from airflow.core.connection import Connection
from airflow.core.context import determine_kwargs
from airflow.core.exceptions import AirflowFailException, AirflowNotFoundException


class PythonSensor(BaseSensorOperator):
    template_fields: Sequence[str] = ("templates_dict", "op_args", "op_kwargs")

    def __init__(
        self,
        *,
        python_callable: Callable[..., Any],
        op_args: Any = None,
        op_kwargs: Any = None,
        templates_dict: Mapping[str, Any] | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.python_callable = python_callable
        self.op_args = op_args or []
        self.op_kwargs = op_kwargs or {}
        self.templates_dict = templates_dict

    def poke(self, context: Any) -> bool | PokeReturnValue:
        context.update(self.op_kwargs, templates_dict=self.templates_dict)
        answer = self.python_callable(*self.op_args, **determine_kwargs(self.python_callable, self.op_args, context))
        return answer if isinstance(answer, PokeReturnValue) else bool(answer)


class BashSensor(BaseSensorOperator):
    template_fields: Sequence[str] = ("bash_command", "env")

    def __init__(
        self,
        *,
        bash_command: str,
        env: Any = None,
        output_encoding: str = "utf-8",
        retry_exit_code: int | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.bash_command = bash_command
        self.env = env
        self.output_encoding = output_encoding
        self.retry_exit_code = retry_exit_code

    def poke(self, context: Any) -> bool:
        env = os.environ if self.env is None else text_environment(self.env)
        status, _ = run_shell(self.bash_command, env, encoding=self.output_encoding)
        if status != 0 and self.retry_exit_code not in (None, status):
            raise AirflowFailException(f"the command failed with exit code {status}")
        return status == 0


class FileSensor(BaseSensorOperator):
    template_fields: Sequence[str] = ("filepath",)

    def __init__(
        self, *, filepath: str, fs_conn_id: str = "fs_default", recursive: bool = False, **arguments: Any
    ) -> None:
        super().__init__(**arguments)
        self.filepath = filepath
        self.fs_conn_id = fs_conn_id
        self.recursive = recursive

    def poke(self, context: Any) -> bool:
        try:
            base = Connection.get(self.fs_conn_id).extra_dejson.get("path", "")
        except AirflowNotFoundException:
            if self.fs_conn_id != "fs_default":
                raise
            base = "/"  # Airflow installs that Connection.
        matches = glob.glob(os.path.join(base, self.filepath), recursive=self.recursive)
        return any(os.path.isfile(path) or any(files for _, _, files in os.walk(path)) for path in matches)


class DateTimeSensor(BaseSensorOperator):
    template_fields: Sequence[str] = ("target_time",)

    def __init__(self, *, target_time: str | datetime, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.target_time = target_time.isoformat() if isinstance(target_time, datetime) else target_time

    def poke(self, context: Any) -> bool:
        return timezone.utcnow() > timezone.parse(str(self.target_time))


class TimeDeltaSensor(BaseSensorOperator):
    def __init__(self, *, delta: timedelta, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.delta = delta

    def poke(self, context: Any) -> bool:
        base: datetime = context.get("data_interval_end") or context["dag_run"].run_after
        return timezone.utcnow() > base + self.delta


class TimeSensor(BaseSensorOperator):
    def __init__(self, *, target_time: time, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.target_time = target_time

    def poke(self, context: Any) -> bool:
        return datetime.now(self.target_time.tzinfo or self.dag.timezone).time() > self.target_time.replace(tzinfo=None)
