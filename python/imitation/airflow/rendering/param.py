"""Parameters: values with a schema, which a run's conf may override."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

from airflow.basics import unsupported
from airflow.basics.enums import NOTSET
from airflow.basics.exceptions import ParamValidationError
from airflow.basics.protocols import DagLike
from airflow.rendering.schema import UNCHECKED_KEYWORDS, faults
from airflow.rendering.templating import Resolvable

from medusa_runtime.files import source


class Param:
    def __init__(self, default: Any = NOTSET, description: str | None = None, **schema: Any) -> None:
        self.value = default
        self.description = description
        self.schema: dict[str, Any] = schema.get("schema", schema)
        for keyword in UNCHECKED_KEYWORDS:
            if keyword in self.schema:
                source.warn_ignored(f"{keyword} in a Param's schema")

    @property
    def has_value(self) -> bool:
        return self.value is not NOTSET and self.value is not None

    def serialize(self) -> dict[str, Any]:
        return {"value": self.value if self.has_value else None, "description": self.description, "schema": self.schema}

    dump = serialize

    def resolve(self, value: Any = NOTSET, suppress_exception: bool = False) -> Any:
        """Check a value, or else the default, and give it."""
        value = self.value if value is NOTSET else value
        fault = "it has no value and no default" if value is NOTSET else next(faults(value, self.schema), None)
        if fault is None:
            return value
        if suppress_exception:
            return None
        raise ParamValidationError(fault)


class ParamsDict(MutableMapping[str, Any]):
    """Holds Params, and gives their values."""

    def __init__(self, dict_obj: Mapping[str, Any] | None = None, suppress_exception: bool = False) -> None:
        self.suppress_exception = suppress_exception
        self._params: dict[str, Param] = {}
        if dict_obj is not None:
            self.declare(dict_obj)

    def declare(self, params: Mapping[str, Any]) -> None:
        """Add parameters, each replacing any of its name, schema and all."""
        if not isinstance(params, Mapping):
            raise TypeError(f"params must be a mapping, not {params!r}")
        for name, value in (params._params if isinstance(params, ParamsDict) else params).items():
            self._params[name] = value if isinstance(value, Param) else Param(value)

    def get_param(self, key: str) -> Param:
        return self._params[key]

    def _checked(self, name: str, value: Any = NOTSET) -> Any:
        try:
            return self._params[name].resolve(value, self.suppress_exception)
        except ParamValidationError as error:
            raise ParamValidationError(f"the param {name} is invalid: {error}") from None

    def __getitem__(self, name: str) -> Any:
        return self._checked(name)

    def __setitem__(self, name: str, value: Any) -> None:
        if name in self._params and not isinstance(value, Param):
            # Tasks share their DAG's Params, so the old one must stay as it is.
            changed = copy.copy(self._params[name])
            changed.value = self._checked(name, value)
            value = changed
        self.declare({name: value})

    def __delitem__(self, name: str) -> None:
        del self._params[name]

    def __contains__(self, name: object) -> bool:
        return name in self._params

    def __iter__(self) -> Iterator[str]:
        return iter(self._params)

    def __len__(self) -> int:
        return len(self._params)

    def __repr__(self) -> str:
        return repr(self.dump())

    __getattr__ = unsupported.refusing("ParamsDict")

    def copy(self) -> ParamsDict:
        return ParamsDict(self)

    def dump(self) -> dict[str, Any]:
        return {name: param.resolve(suppress_exception=True) for name, param in self._params.items()}

    def validate(self) -> dict[str, Any]:
        return dict(self)


class DagParam(Resolvable):
    """Stands for a parameter's value in a task's arguments."""

    def __init__(self, current_dag: DagLike, name: str, default: Any = NOTSET) -> None:
        if default is not NOTSET:
            current_dag.params[name] = default
        self.name = name

    def __str__(self) -> str:
        return f"{{{{ params[{self.name!r}] }}}}"

    def resolve(self, context: Mapping[str, Any]) -> Any:
        return context["dag_run"].conf.get(self.name, context["params"].get(self.name))
