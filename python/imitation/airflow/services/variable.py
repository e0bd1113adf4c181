"""Variables: from the environment first, then from Medusa."""

from __future__ import annotations

import json
import os
from typing import Any

from airflow.basics import unsupported
from airflow.basics.enums import NOTSET
from airflow.basics.exceptions import VariableNotFound

from medusa_runtime.link import settings

__all__ = ["Variable"]


class Variable(metaclass=unsupported.Model):
    @staticmethod
    def get(key: str, default_var: Any = NOTSET, deserialize_json: bool = False, *, default: Any = NOTSET) -> Any:
        text = settings.variable(key, os.environ.get(f"AIRFLOW_VAR_{key.upper()}"))
        if text is None:
            fallback = default if default_var is NOTSET else default_var
            if fallback is NOTSET:
                raise VariableNotFound(f"Variable {key} does not exist")
            return fallback
        return json.loads(text) if deserialize_json else text

    @staticmethod
    def set(key: str, value: Any, description: str | None = None, serialize_json: bool = False) -> None:
        text = json.dumps(value, indent=2) if serialize_json else str(value)
        settings.set_variable(key, text, description)

    @staticmethod
    def update(key: str, value: Any, serialize_json: bool = False) -> None:
        Variable.get(key)
        Variable.set(key, value, serialize_json=serialize_json)

    @staticmethod
    def setdefault(key: str, default: Any, description: str | None = None, deserialize_json: bool = False) -> Any:
        try:
            return Variable.get(key, deserialize_json=deserialize_json)
        except VariableNotFound:
            if default is None:
                raise ValueError(f"the default of the Variable {key!r} must not be None") from None
        Variable.set(key, default, description, serialize_json=deserialize_json)
        return default

    @staticmethod
    def delete(key: str) -> None:
        settings.set_variable(key, None)
