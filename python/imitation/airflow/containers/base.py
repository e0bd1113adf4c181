"""What the operators that are one container have in common."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from airflow.basics.exceptions import AirflowException
from airflow.graph.operator import BaseOperator

from medusa_runtime.describe import containers, templates
from medusa_runtime.files import source


class ContainerOperator(BaseOperator):
    """A task that a worker runs as one Job, with no Python of ours in it."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        # These operators rebuild their lists and dicts, whose contents must stay data if they came from a task.
        parts = templates.leaves(list(self.verbatim.values()), set())
        self.verbatim = {**self.verbatim, **{id(part): part for part in parts}}

    def execute(self, context: Any) -> Any:
        raise AirflowException(containers.refusal(type(self)))


def take_ignored(operator: BaseOperator, arguments: dict[str, Any], harmless: Mapping[str, tuple[Any, ...]]) -> None:
    """Move arguments that Medusa does not honour onto the operator. Warn, unless the value asks for what happens anyway."""
    for name, values in harmless.items():
        value = arguments.pop(name, operator._defaults.get(name))
        vars(operator).setdefault(name, value)
        if value is not None and values != (...,) and value not in values:
            source.warn_ignored(name)
