"""The kubernetes library's V1* classes, for a Python that lacks it, and the JSON of either kind."""

from __future__ import annotations

import copy
import functools
import os
import re
import sys
import zlib
from collections.abc import Mapping
from datetime import date
from enum import Enum
from typing import Any

from medusa_runtime.pods.fields import TABLE

# For each object, its fields by their names in JSON, each with the object that it holds or "".
_FIELDS = {
    f"V1{name}": {field: held and f"V1{held}" for field, _, held in (word.partition(":") for word in words)}
    for name, *words in (entry.split() for entry in TABLE.split(";")[:-1])
}
NAMES = list(_FIELDS)
# The fields within a pod operator's arguments that are templates.
_TEMPLATES = {
    "V1EnvVar": ("name", "value"),
    "V1EnvFromSource": ("config_map_ref",),
    "V1ConfigMapEnvSource": ("name",),
    "V1ResourceRequirements": ("limits", "requests"),
    "V1Volume": ("name", "persistent_volume_claim", "config_map"),
    "V1VolumeMount": ("name", "sub_path"),
    "V1PersistentVolumeClaimVolumeSource": ("claim_name",),
    "V1ConfigMapVolumeSource": ("name",),
}


def _snake(name: str) -> str:
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
    return "_exec" if name == "exec" else name


def _camel(name: str) -> str:
    return re.sub(r"_(.)", lambda match: match[1].upper(), name.lstrip("_"))


class Model:
    """An API object. One that is no part of a Pod has no list of fields, and takes any."""

    attribute_map: dict[str, str] = {}

    def __init__(self, *positional: Any, local_vars_configuration: object = None, **fields: Any) -> None:
        if not self.attribute_map:
            self.attribute_map = {name: _camel(name) for name in fields}
        if unknown := sorted(fields.keys() - self.attribute_map.keys()):
            raise TypeError(
                f"{type(self).__name__} has no field {unknown[0]!r}; it has {', '.join(self.attribute_map)}"
            )
        vars(self).update(dict.fromkeys(self.attribute_map), **dict(zip(self.attribute_map, positional)), **fields)

    def to_dict(self) -> dict[str, Any]:
        def unfold(value: Any) -> Any:
            if isinstance(value, list):
                return [unfold(item) for item in value]
            return value.to_dict() if isinstance(value, Model) else value

        return {name: unfold(getattr(self, name)) for name in self.attribute_map}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and type(self) is type(other) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        return repr(self.to_dict())


@functools.cache
def model(name: str) -> Any:
    members: dict[str, Any] = {"attribute_map": {_snake(field): field for field in _FIELDS.get(name, ())}}
    if name in _TEMPLATES:
        members["template_fields"] = _TEMPLATES[name]
    return type(name, (Model,), {**members, "__module__": "kubernetes.client.models"})


def expose_templates() -> None:
    """Let rendering reach into the real library's objects, if the file uses those."""
    if library := sys.modules.get("kubernetes.client.models"):
        for name, fields in _TEMPLATES.items():
            getattr(library, name).template_fields = fields


def build(name: str, value: Any) -> Any:
    """Give the object, or list of them, that a dict spells in either style, or that a class of Airflow 1.10 stands for."""
    if isinstance(value, (list, tuple)):
        return [build(name, item) for item in value]
    if hasattr(type(value), "to_k8s_client_obj"):
        return value.to_k8s_client_obj()
    if not name or not isinstance(value, Mapping):
        return copy.copy(value) if isinstance(value, dict) else value
    held = {_snake(field): inner for field, inner in _FIELDS[name].items()}
    return model(name)(**{_snake(key): build(held.get(_snake(key), ""), item) for key, item in value.items()})


def to_json(value: Any, name: str = "") -> Any:
    """Give what the API would be sent. With `name`, dicts are checked as that object."""
    value = build(name, value) if name else value
    names = getattr(type(value), "attribute_map", None) or (isinstance(value, Model) and value.attribute_map)
    if names:
        held = _FIELDS.get(type(value).__name__, {})
        fields = ((key, getattr(value, attribute)) for attribute, key in names.items())
        return {key: to_json(item, held.get(key, "")) for key, item in fields if item is not None}
    if isinstance(value, Mapping):
        return {str(key): to_json(item) for key, item in value.items() if item is not None}
    if isinstance(value, (list, tuple)):
        return [to_json(item) for item in value]
    if isinstance(value, Enum):
        return to_json(value.value)
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.isoformat() if isinstance(value, date) else str(value)


def task_labels(task: Any) -> dict[str, str]:
    return {"dag_id": _label(task.dag_id), "task_id": _label(task.task_id)}


def _label(text: str) -> str:
    safe = re.sub(r"[^\w.-]", "", text, flags=re.ASCII).strip("_.-")
    return text if safe == text and len(text) <= 63 else f"{safe[:54]}-{zlib.crc32(text.encode()):08x}".lstrip("-")
