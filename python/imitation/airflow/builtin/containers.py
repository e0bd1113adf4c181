"""The names of airflow.containers that files import from Airflow's Kubernetes and Docker providers."""

from airflow.containers.docker import DockerOperator
from airflow.containers.parts import (
    OnFinishAction,
    PodGenerator,
    PodRuntimeInfoEnv,
    Port,
    Resources,
    Secret,
    Volume,
    VolumeMount,
)
from airflow.containers.pod import KubernetesPodOperator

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
