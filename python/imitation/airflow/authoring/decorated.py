"""The operators behind @task and its variants."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from airflow.builtin.bash import BashOperator
from airflow.builtin.python import BranchPythonOperator, PythonOperator, ShortCircuitOperator
from airflow.builtin.sensors import PythonSensor
from airflow.execution.context import determine_kwargs


class DecoratedPython(PythonOperator):
    custom_operator_name = "@task"


class DecoratedBranch(BranchPythonOperator):
    custom_operator_name = "@task.branch"


class DecoratedShortCircuit(ShortCircuitOperator):
    custom_operator_name = "@task.short_circuit"


class DecoratedSensor(PythonSensor):
    custom_operator_name = "@task.sensor"


class DecoratedBash(BashOperator):
    custom_operator_name = "@task.bash"
    overwrite_rtif_after_execution = True
    template_fields: Sequence[str] = ("op_args", "op_kwargs", *BashOperator.template_fields)

    def __init__(self, *, python_callable: Any, op_args: Any, op_kwargs: Any, **arguments: Any) -> None:
        super().__init__(bash_command=None, **arguments)
        self.python_callable = python_callable
        self.op_args = op_args
        self.op_kwargs = op_kwargs

    def execute(self, context: Any) -> Any:
        context.update(self.op_kwargs)
        command = self.python_callable(*self.op_args, **determine_kwargs(self.python_callable, self.op_args, context))
        if not isinstance(command, str) or not command.strip():
            raise TypeError(f"a @task.bash function must return its command, not {command!r}")
        self.bash_command = self.render_template(command, context)
        return super().execute(context)
