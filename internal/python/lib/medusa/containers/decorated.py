"""The operators behind @task.kubernetes, @task.kubernetes_cmd and @task.docker."""

from __future__ import annotations

import base64
import inspect
import shlex
import zlib
from collections.abc import Sequence
from typing import Any

from airflow.builtin import functions
from airflow.core.context import determine_kwargs
from medusa.containers import base
from medusa.containers.docker import DockerOperator
from medusa.containers.pod import KubernetesPodOperator

# Below Linux's limit on one variable.
_PIECE = 100_000
_SERIALIZERS = {"use_dill": (False,), "serializer": ("pickle",), "expect_airflow": (False,)}


class _Function(base.ContainerOperator):
    def __init__(self, *, python_callable: Any, op_args: Any = (), op_kwargs: Any = None, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.python_callable = python_callable
        self.op_args = op_args
        self.op_kwargs = op_kwargs or {}

    def varies(self) -> bool:
        return True


class _Shipped(_Function):
    """Sends the function's source and arguments, so the image needs nothing that the rest of the file imports."""

    def __init__(self, **arguments: Any) -> None:
        base.take_ignored(self, arguments, _SERIALIZERS)
        super().__init__(**arguments)
        functions.check(self.python_callable)

    def program(self, python: list[str]) -> list[str]:
        from airflow.builtin import guest

        return [*python, "-c", inspect.getsource(guest), "--packed", base.XCOM_FILE if self.do_xcom_push else ""]

    def container_command(self, context: Any) -> dict[str, Any]:
        command = super().container_command(context)
        values = {**functions.portable(context, self.python_callable), **self.op_kwargs}
        call = functions.pack(
            self.python_callable, self.op_args, determine_kwargs(self.python_callable, self.op_args, values)
        )
        # Arguments may hold secrets, which nobody could tell once they are packed.
        text = base64.b64encode(zlib.compress(call)).decode()
        pieces = {f"PACKED_CALL_{i // _PIECE}": text[i : i + _PIECE] for i in range(0, len(text), _PIECE)}
        return {
            **command,
            "secret_env": {**command.get("secret_env", {}), **pieces},
            "push_output": False,
            "result_file": base.XCOM_FILE if self.do_xcom_push else "",
            "multiple_outputs": bool(self.multiple_outputs),
        }


class DecoratedKubernetes(_Shipped, KubernetesPodOperator):
    custom_operator_name = "@task.kubernetes"
    template_fields: Sequence[str] = ("op_args", "op_kwargs", *KubernetesPodOperator.template_fields)

    def container_command(self, context: Any) -> dict[str, Any]:
        vars(self).update(cmds=self.program(["python3"]), arguments=[])
        return super().container_command(context)


class DecoratedDocker(_Shipped, DockerOperator):
    custom_operator_name = "@task.docker"
    template_fields: Sequence[str] = ("op_args", "op_kwargs", *DockerOperator.template_fields)

    def __init__(self, *, python_command: str = "python3", **arguments: Any) -> None:
        super().__init__(**arguments)
        self.python_command = python_command

    def container_command(self, context: Any) -> dict[str, Any]:
        vars(self).update(command=self.program(shlex.split(self.python_command)))
        return super().container_command(context)


class DecoratedKubernetesCommand(_Function, KubernetesPodOperator):
    """The function gives the pod's command, and is called when templates are rendered."""

    custom_operator_name = "@task.kubernetes_cmd"
    template_fields: Sequence[str] = DecoratedKubernetes.template_fields

    def __init__(self, *, args_only: bool = False, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.args_only = args_only

    def container_command(self, context: Any) -> dict[str, Any]:
        context.update(self.op_kwargs)
        given = self.python_callable(*self.op_args, **determine_kwargs(self.python_callable, self.op_args, context))
        if not (given and isinstance(given, list) and all(isinstance(word, str) for word in given)):
            raise TypeError(f"a @task.kubernetes_cmd function must return a list of strings, not {given!r}")
        words = self.render_template(given, context)
        vars(self).update(cmds=[] if self.args_only else words, arguments=words if self.args_only else [])
        return super().container_command(context)
