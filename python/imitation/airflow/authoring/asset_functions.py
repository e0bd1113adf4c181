"""@asset: a function that is at once an asset, the task that updates it, and that task's DAG."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any

from airflow.authoring.dag import DAG
from airflow.authoring.taskflow import Task
from airflow.builtin.python import PythonOperator
from airflow.execution import asset_events
from airflow.schedules.assets import Asset, AssetAll, BaseAsset

__all__ = ["asset"]


class _AssetMainOperator(PythonOperator):
    """Its function's parameters name `self`, `context` and the assets that it reads."""

    def __init__(self, *, definition_name: str, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._names = {}
        for name, parameter in inspect.signature(self.python_callable).parameters.items():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                raise TypeError(f"an @asset function cannot take {parameter}")
            if parameter.default is parameter.empty:
                self._names[name] = definition_name if name == "self" else name
        self.inlets = [Asset.ref(name=name) for name in self._names if name not in ("self", "context")]

    def determine_kwargs(self, context: Mapping[str, Any]) -> Mapping[str, Any]:
        return {
            parameter: context if parameter == "context" else asset_events.resolve(Asset.ref(name=name))
            for parameter, name in self._names.items()
        }


def _define(function: Any, name: str, outlets: Collection[BaseAsset], arguments: dict[str, Any]) -> None:
    with DAG(**{**arguments, "dag_id": arguments.get("dag_id") or name, "catchup": False}):
        if not isinstance(function, Task):
            _AssetMainOperator(
                task_id=function.__name__, python_callable=function, outlets=list(outlets), definition_name=name
            )
        elif "outlets" in function.kwargs:
            raise TypeError("a @task under @asset cannot have outlets of its own")
        else:
            function.override(outlets=list(outlets))()


class _AssetDecorator:
    def __call__(
        self,
        *,
        schedule: Any,
        name: str | None = None,
        uri: Any = None,
        group: str | None = None,
        extra: Any = None,
        watchers: Any = None,
        **arguments: Any,
    ) -> Callable[[Any], Asset]:
        def decorate(function: Any) -> Asset:
            made = Asset(name or function.__name__, uri, group=group, extra=extra, watchers=watchers)
            _define(function, made.name, [made], {"schedule": schedule, **arguments})
            return made

        return decorate

    def multi(self, *, schedule: Any, outlets: Collection[BaseAsset], **arguments: Any) -> Callable[[Any], BaseAsset]:
        def decorate(function: Any) -> BaseAsset:
            together = AssetAll(*outlets)
            _define(function, function.__name__, outlets, {"schedule": schedule, **arguments})
            return together

        return decorate


asset = _AssetDecorator()
