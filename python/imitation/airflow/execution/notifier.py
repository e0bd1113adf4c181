"""Callbacks that have templates."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from airflow.basics.logs import LoggingMixin
from airflow.basics.protocols import DagLike
from airflow.execution.context import Context
from airflow.rendering import templating

from medusa_runtime.describe import templates

if TYPE_CHECKING:
    from jinja2 import Environment


class BaseNotifier(LoggingMixin):
    template_fields: Sequence[str] = ()
    template_ext: Sequence[str] = ()
    verbatim: dict[int, Any] = {}
    _dag: DagLike | None = None

    def __init__(self, context: Any = None) -> None:
        self.context = context or {}

    def get_dag(self) -> DagLike | None:
        return self._dag

    def get_template_env(self, dag: DagLike | None = None) -> Environment:
        return templating.environment(dag or self._dag)

    def render_template(self, content: Any, context: Any, jinja_env: Environment | None = None) -> Any:
        self._dag = context.get("dag")
        return templating.Renderer(self, context, jinja_env).render(content)

    def render_template_fields(self, context: Any, jinja_env: Environment | None = None) -> None:
        for name in templates.field_names(self):
            setattr(self, name, self.render_template(getattr(self, name), context, jinja_env))

    def notify(self, context: Any) -> None:
        raise NotImplementedError(f"{type(self).__name__} has no notify method")

    def __call__(self, *arguments: Any) -> None:
        """Take a context, or the five arguments of an sla_miss_callback."""
        names = ("dag", "task_list", "blocking_task_list", "slas", "blocking_tis")
        context = Context(arguments[0] if len(arguments) == 1 else dict(zip(names, arguments)))
        context.update((name, getattr(self, name)) for name in templates.field_names(self))
        self.render_template_fields(context)
        self.notify(context)
