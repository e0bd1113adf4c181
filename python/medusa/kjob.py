"""A task that is a script in an image."""

from __future__ import annotations

import contextlib
import copy
import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from medusa._airflow import AirflowException, BaseOperator
from medusa.script import NeedsAttempt, Script
from medusa_runtime import interface
from medusa_runtime.describe import containers
from medusa_runtime.pods.shell import script_text, text_environment


class KJobOperator(BaseOperator):
    """Runs `script` with /bin/sh in `image`, as a Kubernetes Job. Its last line of output is its XCom.

    A task type is a subclass that has `write_script` in place of `script`.
    """

    template_fields: Sequence[str] = ("image", "script", "env")
    template_ext: Sequence[str] = ()
    # The fields that template_ext applies to. None means all, as in Airflow.
    template_ext_fields: Sequence[str] | None = None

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

    def needs_attempt(self) -> bool:
        """Say whether the script has to be written for each attempt, even with no template in it."""
        try:
            if self._is_task_type:
                copy.copy(self).write_script(Script(for_attempt=False))
        except NeedsAttempt:
            return True
        return False

    def container_command(self) -> dict[str, Any]:
        """Give what a worker runs, once the templates are rendered."""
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

    def execute(self, context: Any) -> str | None:
        """Run the script on this machine, for `dag.test()` and for unit tests. Under Medusa a worker runs it instead."""
        if interface.is_in_use():
            raise AirflowException(containers.refusal(type(self)))
        command = self.container_command()
        self.log.info("Running on this machine, and not in the image %s", self.image)
        env = {**os.environ, **command["env"], **command.get("secret_env", {})}
        done = subprocess.run(
            ["/bin/sh", "-c", command["script"]], env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
        )
        printed = done.stdout.decode(errors="replace")
        for secret in filter(None, command.get("secret_env", {}).values()):  # No Medusa stands behind this log.
            printed = printed.replace(secret, "***")
        lines = printed.splitlines()
        for line in lines:
            self.log.info("%s", line)
        if done.returncode != 0:
            raise AirflowException(f"the script failed with exit code {done.returncode}")
        return lines[-1] if lines else ""

    def resolve_template_files(self) -> None:
        """Airflow would take every field that ends like a template file for one. Rendering reads those that are."""
        self.prepare_template()

    def _do_render_template_fields(
        self, parent: Any, template_fields: Iterable[str], *others: Any, **named: Any
    ) -> None:
        for name in template_fields:
            names_files = parent is not self or self.template_ext_fields is None or name in self.template_ext_fields
            with contextlib.nullcontext() if names_files else self._without_template_files():
                super()._do_render_template_fields(parent, [name], *others, **named)

    @contextlib.contextmanager
    def _without_template_files(self) -> Iterator[None]:
        endings, self.template_ext = self.template_ext, ()
        try:
            yield
        finally:
            self.template_ext = endings
