"""Renders the templates within an operator's fields."""

from __future__ import annotations

import os
from collections import ChainMap
from collections.abc import Callable, Mapping
from datetime import date
from typing import TYPE_CHECKING, Any

from airflow.basics.protocols import DagLike

from medusa_runtime.describe.templates import MARKER, field_names, has_fields, without_jinja

if TYPE_CHECKING:
    from jinja2 import Environment

__all__ = ["LiteralValue", "literal"]


def _date_filter(spell: Callable[[date], str]) -> Callable[[date | None], str | None]:
    return lambda value: None if value is None else spell(value)


DATE_FILTERS = {
    "ds": _date_filter(lambda value: value.strftime("%Y-%m-%d")),
    "ds_nodash": _date_filter(lambda value: value.strftime("%Y%m%d")),
    "ts": _date_filter(lambda value: value.isoformat()),
    "ts_nodash": _date_filter(lambda value: value.strftime("%Y%m%dT%H%M%S")),
    "ts_nodash_with_tz": _date_filter(lambda value: value.isoformat().replace("-", "").replace(":", "")),
}


class Resolvable:
    """A value that is known only when the task runs."""

    def resolve(self, context: Mapping[str, Any]) -> Any:
        raise NotImplementedError


class LiteralValue(Resolvable):
    def __init__(self, value: Any) -> None:
        self.value = value

    def resolve(self, context: Mapping[str, Any]) -> Any:
        return self.value


def literal(value: Any) -> LiteralValue:
    """Keep a value from being rendered."""
    return LiteralValue(value)


def environment(dag: DagLike | None) -> Environment:
    try:
        import jinja2.nativetypes
        import jinja2.sandbox
    except ImportError:
        raise ModuleNotFoundError("templates need Jinja2; install it in Medusa's Python") from None

    options: dict[str, Any] = {"undefined": jinja2.StrictUndefined, "extensions": ["jinja2.ext.do"], "cache_size": 0}
    if dag:
        folders = [dag.folder, *map(os.fspath, dag.template_searchpath or ())]
        options["loader"] = jinja2.FileSystemLoader(folders, encoding="utf-8-sig")
        options["undefined"] = dag.template_undefined or jinja2.StrictUndefined
        options.update(dag.jinja_environment_kwargs or {})
    env: Environment
    if dag and dag.render_template_as_native_obj:
        env = jinja2.nativetypes.NativeEnvironment(**options)
    else:
        env = jinja2.sandbox.SandboxedEnvironment(**options)
        # Unlike Jinja's sandbox, Airflow lets templates read _private attributes.
        vars(env)["is_safe_attribute"] = lambda obj, name, _: not jinja2.sandbox.is_internal_attribute(obj, name)
    env.filters.update(DATE_FILTERS)
    if dag:
        env.globals.update(dag.user_defined_macros or {})
        env.filters.update(dag.user_defined_filters or {})
    return env


class Renderer:
    """Renders the values of one task."""

    def __init__(self, task: Any, context: Mapping[str, Any], env: Environment | None = None) -> None:
        self.dag: DagLike | None = task.get_dag()
        self.context = context
        self._task = task
        self._env = env
        extensions = task.template_ext
        self._extensions = (extensions,) if isinstance(extensions, str) else tuple(extensions)
        dag_has_options = self.dag and (self.dag.jinja_environment_kwargs or self.dag.render_template_as_native_obj)
        self._custom = bool(env or dag_has_options)
        self._seen: set[int] = set()

    def _needs_jinja(self, text: str) -> bool:
        return self._custom or text.endswith(self._extensions) or bool(MARKER.search(text))

    def render(self, value: Any) -> Any:
        if id(value) in self._task.verbatim:
            return value
        if isinstance(value, str):
            return self._render_text(value)
        if isinstance(value, Resolvable):
            return value.resolve(self.context)
        if isinstance(value, dict):
            return {key: self.render(item) for key, item in value.items()}
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return type(value)(*map(self.render, value))
        for kind in (list, tuple, set):
            if isinstance(value, kind):
                return kind(map(self.render, value))
        if has_fields(value) and id(value) not in self._seen:
            self._seen.add(id(value))
            for name in field_names(value):
                setattr(value, name, self.render(getattr(value, name)))
        return value

    def _render_text(self, text: str) -> Any:
        if not self._needs_jinja(text):
            return without_jinja(text)
        env = self._env = self._env or self._task.get_template_env()
        template = self._from_file(env, text) if text.endswith(self._extensions) else env.from_string(text)
        # Template.render would copy the context, and so fetch values that the template does not use.
        variables = template.new_context(ChainMap(self.context, template.globals), shared=True)  # type: ignore[arg-type]
        try:
            result = env.concat(template.root_render_func(variables))
        except Exception:
            env.handle_exception()
        if isinstance(result, env.undefined):  # A native template hands back what it did not find.
            return str(result)
        return result

    def _from_file(self, env: Environment, name: str) -> Any:
        from jinja2 import TemplateNotFound

        try:
            return env.get_template(name)
        except TemplateNotFound:
            advice = "its ending makes it the name of a template file; if it is not one, add a space after it"
            raise TemplateNotFound(
                name, f"{name!r} is not beside the DAG file or on its search path: {advice}"
            ) from None
