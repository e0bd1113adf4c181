"""Renders the templates within an operator's fields."""

from __future__ import annotations

import contextlib
import functools
import os
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

from airflow.basics.protocols import DagLike

from medusa_runtime.describe.classes import RENDERING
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


class Templater:
    """Renders the fields of an operator or a notifier. Subclasses override these methods, so they have Airflow's names.

    Most texts hold no template. So jinja_env stays None until one needs it, unless a subclass might use it.
    """

    template_fields: Sequence[str] = ()
    template_ext: Sequence[str] = ()
    # Values that came from another task, by their ids. They are data, and not templates.
    verbatim: Mapping[int, Any] = {}
    _dag: DagLike | None = None

    def get_template_env(self, dag: DagLike | None = None) -> Environment:
        return environment(dag or self._dag)

    def prepare_template(self) -> None:
        """Called once the fields hold the contents of their template files, and before they are rendered."""

    def resolve_template_files(self) -> None:
        """Put the contents of a template file in the place of its name, in a field or in a field's list."""
        for name in field_names(self) if self.template_ext else ():
            value = getattr(self, name, None)
            if isinstance(value, list):
                value[:] = map(self._file_contents, value)
            elif self._names_file(value):
                setattr(self, name, self._file_contents(value))
        self.prepare_template()

    def render_template_fields(self, context: Mapping[str, Any], jinja_env: Environment | None = None) -> None:
        self._do_render_template_fields(self, field_names(self), context, jinja_env or self._own_env(), set())

    def _do_render_template_fields(
        self, parent: Any, template_fields: Iterable[str], context: Any, jinja_env: Any, seen_oids: set[int]
    ) -> None:
        for name in template_fields:
            with self._blame_field(name):
                value = getattr(parent, name)
                if callable(value) and id(value) not in self.verbatim:
                    rendered = value(context=context, jinja_env=jinja_env or self.get_template_env())
                else:
                    rendered = self.render_template(value, context, jinja_env, seen_oids)
                if rendered is not value:
                    setattr(parent, name, rendered)

    def render_template(
        self, content: Any, context: Any, jinja_env: Environment | None = None, seen_oids: set[int] | None = None
    ) -> Any:
        seen = set() if seen_oids is None else seen_oids
        if id(content) in self.verbatim:
            return content
        env = jinja_env or self._own_env()
        if isinstance(content, str):
            return self._render_text(content, context, env)
        if isinstance(content, Resolvable):
            return content.resolve(context)

        def render(item: Any) -> Any:
            return self.render_template(item, context, env, seen)

        if isinstance(content, dict):
            return {key: render(item) for key, item in content.items()}
        if isinstance(content, tuple) and hasattr(content, "_fields"):
            return type(content)(*map(render, content))
        for kind in (list, tuple, set):
            if isinstance(content, kind):
                return kind(map(render, content))
        self._render_nested_template_fields(content, context, env, seen)
        return content

    def _render_nested_template_fields(self, value: Any, context: Any, jinja_env: Any, seen_oids: set[int]) -> None:
        if has_fields(value) and id(value) not in seen_oids:
            seen_oids.add(id(value))
            self._do_render_template_fields(value, field_names(value), context, jinja_env, seen_oids)

    def _blame_field(self, name: str) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def _own_env(self) -> Environment | None:
        """Give the environment if even a text with no template syntax needs it."""
        dag = self._dag
        dag_has_options = dag and (dag.jinja_environment_kwargs or dag.render_template_as_native_obj)
        cls: type = type(self)
        return self.get_template_env() if dag_has_options or _changes_rendering(cls) else None

    def _names_file(self, value: Any) -> bool:
        endings = (self.template_ext,) if isinstance(self.template_ext, str) else tuple(self.template_ext)
        return isinstance(value, str) and value.endswith(endings)

    def _file_contents(self, value: Any) -> Any:
        if self._names_file(value):
            env = self.get_template_env()
            with contextlib.suppress(OSError):  # Rendering reports a file that is missing.
                return env.loader.get_source(env, value)[0] if env.loader else value
        return value

    def _render_text(self, text: str, context: Any, env: Environment | None) -> Any:
        names_file = self._names_file(text)
        if not (env or names_file or MARKER.search(text)):
            return without_jinja(text)
        env = env or self.get_template_env()
        template = _from_file(env, text) if names_file else env.from_string(text)
        # Template.render would copy the context, and so fetch values that the template does not use.
        variables = template.new_context(ChainMap(context, template.globals), shared=True)  # type: ignore[arg-type]
        try:
            result = env.concat(template.root_render_func(variables))
        except Exception:
            env.handle_exception()
        if isinstance(result, env.undefined):  # A native template hands back what it did not find.
            return str(result)
        return result


@functools.cache
def _changes_rendering(cls: type) -> bool:
    """Say whether a class of a file or a provider has its own way to render."""
    others = [base for base in cls.__mro__ if base is not Templater and not base.__module__.startswith("medusa.")]
    return any(not RENDERING.isdisjoint(vars(base)) for base in others)


def _from_file(env: Environment, name: str) -> Any:
    from jinja2 import TemplateNotFound

    try:
        return env.get_template(name)
    except TemplateNotFound:
        advice = "its ending makes it the name of a template file; if it is not one, add a space after it"
        raise TemplateNotFound(name, f"{name!r} is not beside the DAG file or on its search path: {advice}") from None
