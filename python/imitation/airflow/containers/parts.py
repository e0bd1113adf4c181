"""Airflow's own classes for the parts of a pod."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from enum import Enum
from typing import Any

from airflow.basics.exceptions import AirflowException

from medusa_runtime.pods import models


class Secret:
    """An existing Kubernetes Secret: one key as a variable, every key as variables, or a folder."""

    def __init__(self, deploy_type: str, deploy_target: str | None, secret: str, key: Any = None, items: Any = None):
        if deploy_type not in ("env", "volume"):
            raise AirflowException(f"a Secret's deploy_type must be 'env' or 'volume', not {deploy_type!r}")
        if deploy_target is None and (key is not None or deploy_type == "volume"):
            raise AirflowException(f"the Secret {secret} needs a deploy_target: a variable's name, or a folder")
        self.deploy_type = deploy_type
        self.deploy_target = deploy_target.upper() if deploy_target and deploy_type == "env" else deploy_target
        self.secret = secret
        self.key = key
        self.items = items or []

    def to_env_secret(self) -> Any:
        source = {"secretKeyRef": {"name": self.secret, "key": self.key}}
        return models.build("V1EnvVar", {"name": self.deploy_target, "valueFrom": source})

    def to_env_from_secret(self) -> Any:
        return models.build("V1EnvFromSource", {"secretRef": {"name": self.secret}})

    def to_volume_secret(self) -> tuple[Any, Any]:
        name = f"secret-{zlib.crc32(f'{self.secret}:{self.deploy_target}'.encode()):08x}"
        return (
            models.build(
                "V1Volume", {"name": name, "secret": {"secretName": self.secret, "items": self.items or None}}
            ),
            models.build("V1VolumeMount", {"name": name, "mountPath": self.deploy_target, "readOnly": True}),
        )


class Volume:
    def __init__(self, name: str, configs: Mapping[str, Any]) -> None:
        self.name = name
        self.configs = configs

    def to_k8s_client_obj(self) -> Any:
        return models.build("V1Volume", {**self.configs, "name": self.name})


class VolumeMount:
    def __init__(self, name: str, mount_path: str, sub_path: str | None = None, read_only: bool = False) -> None:
        self.name = name
        self.mount_path = mount_path
        self.sub_path = sub_path
        self.read_only = read_only

    def to_k8s_client_obj(self) -> Any:
        return models.build("V1VolumeMount", vars(self))


class Port:
    def __init__(self, name: str | None = None, container_port: int | None = None) -> None:
        self.name = name
        self.container_port = container_port

    def to_k8s_client_obj(self) -> Any:
        return models.build("V1ContainerPort", vars(self))


class PodRuntimeInfoEnv:
    def __init__(self, name: str, field_path: str) -> None:
        self.name = name
        self.field_path = field_path

    def to_k8s_client_obj(self) -> Any:
        return models.build("V1EnvVar", {"name": self.name, "valueFrom": {"fieldRef": {"fieldPath": self.field_path}}})


class Resources:
    def __init__(
        self,
        request_memory: Any = None,
        request_cpu: Any = None,
        request_ephemeral_storage: Any = None,
        limit_memory: Any = None,
        limit_cpu: Any = None,
        limit_gpu: Any = None,
        limit_ephemeral_storage: Any = None,
    ) -> None:
        self.requests = {"memory": request_memory, "cpu": request_cpu, "ephemeral-storage": request_ephemeral_storage}
        self.limits = {
            "memory": limit_memory,
            "cpu": limit_cpu,
            "nvidia.com/gpu": limit_gpu,
            "ephemeral-storage": limit_ephemeral_storage,
        }

    def to_k8s_client_obj(self) -> Any:
        return models.build("V1ResourceRequirements", vars(self))


class OnFinishAction(str, Enum):
    KEEP_POD = "keep_pod"
    DELETE_POD = "delete_pod"
    DELETE_ACTIVE_POD = "delete_active_pod"
    DELETE_SUCCEEDED_POD = "delete_succeeded_pod"


class PodGenerator:
    """Only the methods with which files read and write pods."""

    @staticmethod
    def deserialize_model_dict(pod_dict: Mapping[str, Any] | None) -> Any:
        return models.build("V1Pod", pod_dict or {})

    @staticmethod
    def deserialize_model_file(path: str) -> Any:
        import yaml  # type: ignore[import-untyped, unused-ignore]

        with open(path, encoding="utf-8-sig") as file:
            return models.build("V1Pod", yaml.safe_load(file) or {})

    @staticmethod
    def serialize_pod(pod: Any) -> Any:
        return models.to_json(pod)
