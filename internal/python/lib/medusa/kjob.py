"""A task that is a script in an image."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from airflow.core.exceptions import UnsupportedFeature
from airflow.core.operator import BaseOperator


class KJobOperator(BaseOperator):
    """Runs `script` with /bin/sh in `image`, as a Kubernetes Job. Its last line of output is its XCom."""

    template_fields: Sequence[str] = ("image", "script", "env")

    def __init__(self, *, image: str, script: str, env: Mapping[str, Any] | None = None, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.image = image
        self.script = script
        self.env = env

    def execute(self, context: Any) -> Any:
        raise UnsupportedFeature("running a KJobOperator from Python", "put the Python code in a task of its own")
