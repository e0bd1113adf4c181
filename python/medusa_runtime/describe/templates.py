"""A task's template fields: whether they need rendering, and what people are shown of them.

A template that only names a date or the run is a macro, which Go fills in with no interpreter. See flow/macros.go.
"""

from __future__ import annotations

import copy
import datetime
import decimal
import enum
import pathlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

from medusa_runtime.describe import classes, values
from medusa_runtime.files import source
from medusa_runtime.interface import Task
from medusa_runtime.link import masking

MARKER = re.compile(r"\{[{%#]")
_MACRO = re.compile(
    r"(?<!\{)\{\{\s*(run_id|ts(?:_nodash)?|(?:(?:prev|next|yesterday|tomorrow)_)?ds(?:_nodash)?)\s*\}\}"
)
# Rendering leaves values of these types as they are.
_INERT = (int, float, bytes, type(None), datetime.date, datetime.time, datetime.timedelta, decimal.Decimal, enum.Enum)


def field_names(holder: Any) -> Sequence[str]:
    """Give an object's template fields. `("sql")`, with its comma forgotten, counts as one."""
    names = holder.template_fields
    return (names,) if isinstance(names, str) else tuple(names)


def has_fields(value: Any) -> bool:
    return hasattr(value, "template_fields") and not isinstance(value, type)


def leaves(value: Any, seen: set[int]) -> Iterator[Any]:
    """Give the strings and other single values that rendering may reach."""
    if isinstance(value, dict):
        parts: Any = value.values()
    elif isinstance(value, (list, tuple, set)):
        parts = value
    elif has_fields(value):
        parts = [getattr(value, name, None) for name in field_names(value)]
    elif isinstance(getattr(type(value), "attribute_map", None), dict):  # It is a Kubernetes object.
        parts = [getattr(value, name) for name in value.attribute_map]
    else:
        yield value
        return
    if id(value) not in seen:
        seen.add(id(value))
        for part in parts:
            if isinstance(part, str):
                yield part
            elif part is not None:
                yield from leaves(part, seen)


def without_jinja(text: str) -> str:
    """Do all that Jinja would do to a text with no template syntax. It spells an enum's member as str does."""
    return str(text).replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")


def _needs_context(value: Any, task: Task) -> bool:
    endings = (task.template_ext,) if isinstance(task.template_ext, str) else tuple(task.template_ext)
    for leaf in leaves(value, set()):
        if isinstance(leaf, str):
            if leaf.endswith(endings) or MARKER.search(leaf):
                return True
        elif not (isinstance(leaf, _INERT) or type(leaf) is pathlib.PosixPath or classes.is_unset(leaf)):
            return True
    return False


def _with_macros(value: Any, task: Task, names: set[str]) -> Any:
    """Give a text, or a dict of texts, with each macro spelt one way. Give None if Jinja has more to do."""
    if type(value) is dict:
        spelt = {key: _with_macros(item, task, names) if type(item) is str else None for key, item in value.items()}
        return None if None in spelt.values() else spelt
    if type(value) is not str or _needs_context(_MACRO.sub("0", value), task):
        return None
    names.update(_MACRO.findall(value))
    return without_jinja(_MACRO.sub(r"{{ \1 }}", value))


def render_for_all(task: Task, known: type, macro_fields: Sequence[str] = ()) -> tuple[Task, list[str]] | None:
    """Give a copy of a task that is rendered for every attempt, and the macros that are left in macro_fields.

    Give None if each attempt needs a rendering of its own.
    """
    dag = task.dag
    if dag.jinja_environment_kwargs or dag.render_template_as_native_obj:
        return None
    if classes.replaced(task, known) & classes.RENDERING:
        return None
    names: set[str] = set()
    spelt, others = {}, []
    for name in field_names(task):
        with source.blame(source.line_of(task), f"{name} of the task {task.task_id}"):
            value = getattr(task, name)
        if value is None:
            continue
        found: set[str] = set()
        done = _with_macros(value, task, found)
        if done is not None and (name in macro_fields or not found):
            spelt[name] = done
            names |= found
        elif _needs_context(value, task):
            return None
        else:
            others.append(name)
    plain = copy.copy(task)
    for name in others:
        setattr(plain, name, task.render_template(getattr(task, name), {}))
    for name, value in spelt.items():
        setattr(plain, name, value)
    return plain, sorted(names)


def shown(task: Task) -> dict[str, Any]:
    """Give the fields for people. Medusa hides their secrets, but only this process knows the site's own words."""
    fields = {name: values.jsonable(getattr(task, name, None)) for name in field_names(task)}
    return dict(masking.redact(fields)) if masking.site_words else fields


def map_label(context: Any) -> str:
    """Render map_index_template, which may use what the task has put in its context."""
    template, task = context.get("map_index_template"), context["task"]
    if template is None or context["ti"].map_index < 0:
        return ""
    with source.blame(source.line_of(task), f"map_index_template of the task {task.task_id}"):
        return str(task.get_template_env().from_string(template).render(**context))
