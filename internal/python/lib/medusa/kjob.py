"""A task that is a script in an image."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from airflow.builtin.bash import script_text, text_environment
from medusa.containers.base import ContainerOperator


class KJobOperator(ContainerOperator):
    """Runs `script` with /bin/sh in `image`, as a Kubernetes Job. Its last line of output is its XCom."""

    template_fields: Sequence[str] = ("image", "script", "env")

    def __init__(self, *, image: str, script: str, env: Mapping[str, Any] | None = None, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.image = image
        self.script = script
        self.env = env

    def container_command(self, context: Any) -> dict[str, Any]:
        if not (self.image and isinstance(self.image, str)):
            raise ValueError(f"image must name an image, and not be {self.image!r}")
        return {
            "script": script_text(self.script, "script"),
            "image": self.image,
            "env": text_environment(self.env),
            "push_output": bool(self.do_xcom_push),
        }
