"""Tasks that call a Python function."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from airflow.basics.exceptions import AirflowException
from airflow.builtin.branch import BranchMixIn, SkipMixin
from airflow.execution.asset_events import call_yielding
from airflow.execution.context import determine_kwargs
from airflow.graph.operator import BaseOperator

from medusa_runtime.link.masking import mask

_LONGEST_SHOWN = 1000


class PythonOperator(BaseOperator):
    template_fields: Sequence[str] = ("templates_dict", "op_args", "op_kwargs")
    shallow_copy_attrs: Sequence[str] = ("python_callable", "op_kwargs")

    def __init__(
        self,
        *,
        python_callable: Callable[..., Any],
        op_args: Any = None,
        op_kwargs: Any = None,
        templates_dict: Mapping[str, Any] | None = None,
        templates_exts: Sequence[str] | None = None,
        show_return_value_in_logs: bool = True,
        provide_context: bool = True,  # Airflow 1.10 had to be asked.
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        if not callable(python_callable):
            raise AirflowException(f"python_callable must be callable, not {python_callable!r}")
        self.python_callable = python_callable
        self.op_args = op_args or ()
        self.op_kwargs = op_kwargs or {}
        self.templates_dict = templates_dict
        if templates_exts:
            self.template_ext = templates_exts
        self.show_return_value_in_logs = show_return_value_in_logs

    def execute(self, context: Any) -> Any:
        context.update(self.op_kwargs, templates_dict=self.templates_dict)
        self.op_kwargs = self.determine_kwargs(context)
        result = self.execute_callable()
        if self.show_return_value_in_logs and result is not None:
            text = str(result)
            self.log.info("Returned %s", text if len(text) <= _LONGEST_SHOWN else mask(text)[:_LONGEST_SHOWN])
        return result

    def determine_kwargs(self, context: Mapping[str, Any]) -> Mapping[str, Any]:
        return determine_kwargs(self.python_callable, self.op_args, context)

    def execute_callable(self) -> Any:
        result = call_yielding(self.python_callable, *self.op_args, **self.op_kwargs)
        if not inspect.iscoroutine(result):
            return result
        import asyncio  # It is slow to import, and few tasks need it.

        return asyncio.run(result)


class BranchPythonOperator(PythonOperator, BranchMixIn):
    def execute(self, context: Any) -> Any:
        return self.do_branch(context, super().execute(context))


class ShortCircuitOperator(PythonOperator, SkipMixin):
    def __init__(self, *, ignore_downstream_trigger_rules: bool = True, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.ignore_downstream_trigger_rules = ignore_downstream_trigger_rules

    def execute(self, context: Any) -> Any:
        condition = super().execute(context)
        if not condition:
            following = self.get_flat_relatives() if self.ignore_downstream_trigger_rules else self.downstream_list
            self.skip(tasks=[task for task in following if not task.is_teardown])
        return condition
