"""Shell tasks. Go runs a plain one; the code here serves subclasses and @task.bash."""

from __future__ import annotations

import functools
import os
import shutil
from collections.abc import Container, Mapping, Sequence
from typing import Any

from airflow.basics.exceptions import AirflowException, AirflowSkipException
from airflow.execution.context import context_to_airflow_vars
from airflow.graph.operator import BaseOperator
from airflow.services.processes import SubprocessHook, SubprocessResult

from medusa_runtime.pods.shell import text_environment

__all__ = ["BashOperator"]


def run_shell(
    hook: SubprocessHook, script: str, env: Mapping[str, str], cwd: str | None, encoding: str
) -> SubprocessResult:
    return hook.run_command([shutil.which("bash") or "/bin/sh", "-c", script], env, encoding, cwd)


class BashOperator(BaseOperator):
    template_fields: Sequence[str] = ("bash_command", "env", "cwd")
    template_ext: Sequence[str] = (".sh", ".bash")

    def __init__(
        self,
        *,
        bash_command: Any,
        env: Any = None,
        append_env: bool = False,
        output_encoding: str = "utf-8",
        skip_on_exit_code: int | Container[int] | None = 99,
        skip_exit_code: int | None = None,
        cwd: Any = None,
        output_processor: Any = None,
        xcom_push: bool | None = None,
        **arguments: Any,
    ) -> None:
        if xcom_push is not None:  # Airflow 1.10's name.
            arguments.setdefault("do_xcom_push", xcom_push)
        super().__init__(**arguments)
        self.bash_command = bash_command
        self.env = env
        self.append_env = append_env
        self.output_encoding = output_encoding
        codes = skip_on_exit_code if skip_exit_code is None else skip_exit_code
        self.skip_on_exit_code = [codes] if isinstance(codes, int) else codes or []
        self.cwd = cwd
        self.output_processor = output_processor

    @functools.cached_property
    def subprocess_hook(self) -> SubprocessHook:
        return SubprocessHook()

    def on_kill(self) -> None:
        self.subprocess_hook.send_sigterm()

    def get_env(self, context: Any) -> dict[str, str]:
        inherited = os.environ if self.env is None or self.append_env else {}
        return {**inherited, **text_environment(self.env), **context_to_airflow_vars(context, in_env_var_format=True)}

    def execute(self, context: Any) -> Any:
        if self.cwd is not None and not os.path.isdir(self.cwd):
            raise AirflowException(f"the cwd {self.cwd} is not a folder")
        env = self.get_env(context)
        status, last_line = run_shell(self.subprocess_hook, self.bash_command, env, self.cwd, self.output_encoding)
        if status in self.skip_on_exit_code:
            raise AirflowSkipException(f"the command asked to skip, with exit code {status}")
        if status != 0:
            raise AirflowException(f"the command failed with exit code {status}")
        return self.output_processor(last_line) if self.output_processor else last_line
