"""Sensors that call a function, run a command or look for a file."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from airflow.basics.exceptions import AirflowFailException
from airflow.builtin.bash import run_shell
from airflow.builtin.sensor import BaseSensorOperator, PokeReturnValue
from airflow.builtin.triggers import has_files
from airflow.execution.context import determine_kwargs
from airflow.services.connection import Connection
from airflow.services.processes import SubprocessHook

from medusa_runtime.pods.shell import text_environment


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
        status, _ = run_shell(SubprocessHook(), self.bash_command, env, None, self.output_encoding)
        if status != 0 and self.retry_exit_code not in (None, status):
            raise AirflowFailException(f"the command failed with exit code {status}")
        return status == 0


class FileSensor(BaseSensorOperator):
    template_fields: Sequence[str] = ("filepath",)
    _keeps_no_state = True

    def __init__(
        self,
        *,
        filepath: str,
        fs_conn_id: str = "fs_default",
        recursive: bool = False,
        start_from_trigger: bool = False,
        trigger_kwargs: Any = None,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.filepath = filepath
        self.fs_conn_id = fs_conn_id
        self.recursive = recursive

    def poke(self, context: Any) -> bool:
        base = Connection.get(self.fs_conn_id).extra_dejson.get("path", "")
        return has_files(os.path.join(base, self.filepath), self.recursive)
