"""What the operators that are one container have in common."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from airflow.core import configuration, source, templating
from airflow.core.operator import BaseOperator
from medusa.containers import models

XCOM_FILE = "/airflow/xcom/return.json"


class Launch(BaseException):
    """Raised where Airflow would start the container, to hand it over to a worker."""


class ContainerOperator(BaseOperator):
    """A task that a worker runs as one Job, with no Python of ours in it."""

    # Set while a subclass's own execute is run to see what it launches.
    _rehearsing = False

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        # These operators rebuild their lists and dicts, whose contents must stay data if they came from a task.
        parts = templating.leaves(list(self.verbatim.values()), set())
        self.verbatim = {**self.verbatim, **{id(part): part for part in parts}}

    def container_command(self, context: Any) -> dict[str, Any]:
        """Give the flow.Command, once templates are rendered."""
        raise NotImplementedError

    def varies(self) -> bool:
        """Tell whether the command has to be made for each attempt, even with no template in it."""
        return False

    def execute(self, context: Any) -> Any:
        from medusa.containers import overrides

        raise Launch() if self._rehearsing else overrides.refusal(type(self))


def take_ignored(operator: BaseOperator, arguments: dict[str, Any], harmless: Mapping[str, tuple[Any, ...]]) -> None:
    """Move arguments that Medusa does not honour onto the operator. Warn, unless the value asks for what happens anyway."""
    for name, values in harmless.items():
        value = arguments.pop(name, operator._defaults.get(name))
        vars(operator).setdefault(name, value)
        if value is not None and values != (...,) and value not in values:
            source.warn_ignored(name)


def words(value: Any, name: str) -> list[str]:
    if not isinstance(value, (list, tuple)):
        raise TypeError(f"{name} must be a list of strings, not {value!r}")
    return [str(word) for word in value]


def variables(value: Any) -> Any:
    """Give V1EnvVars for a dict. A template or an XCom, which stands for all of them, is left for later."""
    if isinstance(value, Mapping):
        return [models.model("V1EnvVar")(name=name, value=item) for name, item in value.items()]
    return models.build("V1EnvVar", value or [])


def find_template(task: BaseOperator, name: Any) -> str | None:
    """Look for a pod_template_file beside the DAG file, then from the top of the DAG folder."""
    dag = task.get_dag()
    folders = [dag.folder if dag else "", configuration.defaults.get(("core", "dags_folder"), "")]
    return next(filter(os.path.isfile, (os.path.join(folder, name) for folder in folders)), None)


def read_template(path: str) -> str:
    with open(path, encoding="utf-8-sig") as file:
        return file.read()
