"""The @task variants whose function runs in an environment of its own."""

from __future__ import annotations

from airflow.builtin import virtualenv
from airflow.containers import decorated
from airflow.graph.operator import BaseOperator


class DecoratedVirtualenv(virtualenv.PythonVirtualenvOperator):
    custom_operator_name = "@task.virtualenv"


class DecoratedBranchVirtualenv(virtualenv.BranchPythonVirtualenvOperator):
    custom_operator_name = "@task.branch_virtualenv"


class DecoratedExternalPython(virtualenv.ExternalPythonOperator):
    custom_operator_name = "@task.external_python"


class DecoratedBranchExternalPython(virtualenv.BranchExternalPythonOperator):
    custom_operator_name = "@task.branch_external_python"


# By the name that follows `@task.`
VARIANTS: dict[str, type[BaseOperator]] = {
    "branch_external_python": DecoratedBranchExternalPython,
    "branch_virtualenv": DecoratedBranchVirtualenv,
    "docker": decorated.DecoratedDocker,
    "external_python": DecoratedExternalPython,
    "kubernetes": decorated.DecoratedKubernetes,
    "kubernetes_cmd": decorated.DecoratedKubernetesCommand,
    "virtualenv": DecoratedVirtualenv,
}
