"""A missing operator or sensor is still a task: it takes the arguments that every task has, and keeps the rest."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any, ClassVar, NoReturn

from airflow.absent import callers, lack
from airflow.builtin.sensor import BaseSensorOperator
from airflow.graph.operator import BaseOperator
from airflow.graph.xcom_arg import XComArg

from medusa_runtime.describe import templates

MakePlaceholder = Callable[[lack.Lack, str], Any]

_OPERATOR_NAME = re.compile(r"(Operator|Sensor)(Async|V\d)?$")


def is_operator_name(name: str) -> bool:
    return bool(_OPERATOR_NAME.search(name))


def is_operator_module(module: str) -> bool:
    return not {"operators", "sensors", "transfers"}.isdisjoint(module.split("."))


class AbsentOperator(BaseOperator):
    _lack: ClassVar[lack.Lack]
    _path: ClassVar[str]
    _base: ClassVar[type[BaseOperator]]
    _make_placeholder: ClassVar[MakePlaceholder]

    def __init__(self, **arguments: Any) -> None:
        common = self._base.argument_names() or frozenset()
        self.own_arguments = {name: value for name, value in arguments.items() if name not in common}
        super().__init__(**{name: value for name, value in arguments.items() if name in common})
        for name, value in self.own_arguments.items():
            if not hasattr(type(self), name):
                vars(self).setdefault(name, value)

    @classmethod
    def argument_names(cls) -> None:
        return None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or callers.is_inspector(callers.caller()):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        self._lack.on_attribute(f"{self._path}.{name}")
        return type(self)._make_placeholder(self._lack, f"{self._path}.{name}")

    def set_xcomargs_dependencies(self) -> None:
        super().set_xcomargs_dependencies()
        # Only the real class knows its template fields, and an output is of no use in any other.
        leaves = templates.leaves(vars(self).get("own_arguments"), set())
        self.set_upstream([leaf for leaf in leaves if isinstance(leaf, XComArg)])

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        self._lack.refuse(self._path, "run")

    execute = poke = render_template_fields = _refuse


@functools.cache
def operator_class(missing: lack.Lack, path: str, make: MakePlaceholder) -> type[AbsentOperator]:
    """Give the class of a missing operator. `make` gives the placeholders for its unknown attributes."""
    module, _, name = path.rpartition(".")
    base = BaseSensorOperator if "Sensor" in name else BaseOperator
    members = {"__module__": module, "_lack": missing, "_path": path, "_base": base, "_make_placeholder": make}
    return type(name, (AbsentOperator, base), members)
