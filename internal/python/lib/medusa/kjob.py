"""A task that is a script in an image."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from airflow.builtin.bash import script_text, text_environment
from medusa.containers.base import ContainerOperator
from medusa.script import NeedsAttempt, Script


class KJobOperator(ContainerOperator):
    """Runs `script` with /bin/sh in `image`, as a Kubernetes Job. Its last line of output is its XCom.

    A task type is a subclass that has `write_script` in place of `script`.
    """

    template_fields: Sequence[str] = ("image", "script", "env")

    def __init__(
        self, *, image: str, script: str | None = None, env: Mapping[str, Any] | None = None, **arguments: Any
    ) -> None:
        if self._is_task_type and script is not None:
            raise TypeError(f"{type(self).__name__} writes its own script, and takes no argument 'script'")
        if not self._is_task_type and script is None:
            raise TypeError(f"{type(self).__name__} is missing the keyword argument 'script'")
        super().__init__(**arguments)
        self.image = image
        self.script = script
        self.env = env

    @property
    def _is_task_type(self) -> bool:
        return type(self).write_script is not KJobOperator.write_script

    def write_script(self, script: Script) -> None:
        """Turn the task's fields, with their templates rendered, into the lines of `script`."""
        raise NotImplementedError

    def varies(self) -> bool:
        try:
            if self._is_task_type:
                copy.copy(self).write_script(Script(for_attempt=False))
        except NeedsAttempt:
            return True
        return False

    def container_command(self, context: Any) -> dict[str, Any]:
        text, secrets = self.script, {}
        if self._is_task_type:
            written = Script(for_attempt=True)
            if self.write_script(written) is not None:  # type: ignore[func-returns-value]
                raise TypeError("write_script must return nothing; give its commands to script.run or script.add")
            text, secrets = written.text, written.secrets
        if not (self.image and isinstance(self.image, str)):
            raise ValueError(f"image must name an image, and not be {self.image!r}")
        return {
            "script": script_text(text, "script"),
            "image": self.image,
            "env": text_environment(self.env),
            **({"secret_env": secrets} if secrets else {}),
            "push_output": bool(self.do_xcom_push),
        }
