"""The operators behind @task.kubernetes, @task.kubernetes_cmd and @task.docker."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from airflow.containers import base
from airflow.containers.docker import DockerOperator
from airflow.containers.pod import KubernetesPodOperator

from medusa_runtime.pods import functions

_SERIALIZERS = {"use_dill": (False,), "serializer": ("pickle",), "expect_airflow": (False,)}


class _Function(base.ContainerOperator):
    def __init__(self, *, python_callable: Any, op_args: Any = (), op_kwargs: Any = None, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.python_callable = python_callable
        self.op_args = op_args
        self.op_kwargs = op_kwargs or {}


class _Shipped(_Function):
    """Sends the function's source and arguments, so the image needs nothing that the rest of the file imports."""

    def __init__(self, **arguments: Any) -> None:
        base.take_ignored(self, arguments, _SERIALIZERS)
        super().__init__(**arguments)
        functions.check(self.python_callable)


class DecoratedKubernetes(_Shipped, KubernetesPodOperator):
    custom_operator_name = "@task.kubernetes"
    template_fields: Sequence[str] = ("op_args", "op_kwargs", *KubernetesPodOperator.template_fields)


class DecoratedDocker(_Shipped, DockerOperator):
    custom_operator_name = "@task.docker"
    template_fields: Sequence[str] = ("op_args", "op_kwargs", *DockerOperator.template_fields)

    def __init__(self, *, python_command: str = "python3", **arguments: Any) -> None:
        super().__init__(**arguments)
        self.python_command = python_command


class DecoratedKubernetesCommand(_Function, KubernetesPodOperator):
    """The function gives the pod's command, and is called when templates are rendered."""

    custom_operator_name = "@task.kubernetes_cmd"
    template_fields: Sequence[str] = DecoratedKubernetes.template_fields

    def __init__(self, *, args_only: bool = False, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.args_only = args_only
