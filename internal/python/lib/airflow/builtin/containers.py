"""The names of medusa.containers that files import from Airflow's Kubernetes and Docker providers."""

from medusa.containers.docker import DockerOperator
from medusa.containers.parts import (
    OnFinishAction,
    PodGenerator,
    PodRuntimeInfoEnv,
    Port,
    Resources,
    Secret,
    Volume,
    VolumeMount,
)
from medusa.containers.pod import KubernetesPodOperator

__all__ = [
    "DockerOperator",
    "KubernetesPodOperator",
    "OnFinishAction",
    "PodGenerator",
    "PodRuntimeInfoEnv",
    "Port",
    "Resources",
    "Secret",
    "Volume",
    "VolumeMount",
]
