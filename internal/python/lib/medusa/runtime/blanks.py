"""Finds the templates that only name a date or the run, which Go fills in with no interpreter. See flow/blanks.go."""

from __future__ import annotations

import re
from typing import Any

from airflow.builtin.bash import BashOperator
from airflow.core import templating
from airflow.core.operator import BaseOperator
from medusa.kjob import KJobOperator

_BLANK = re.compile(
    r"(?<!\{)\{\{\s*(run_id|ts(?:_nodash)?|(?:(?:prev|next|yesterday|tomorrow)_)?ds(?:_nodash)?)\s*\}\}"
)


def _fields(task: BaseOperator) -> tuple[str, ...]:
    """Give those that reach the command as they are."""
    if isinstance(task, BashOperator):
        return ("bash_command", "env", "cwd")
    return ("script", "env") if type(task) is KJobOperator else ()


def set_aside(task: BaseOperator) -> tuple[dict[str, Any], list[str]] | None:
    """Give the fields that hold blanks, each spelt one way, and the blanks' names; or None if Jinja has more to do."""
    renderer, fields = templating.Renderer(task, {}), _fields(task)
    kept: dict[str, Any] = {}
    names: set[str] = set()

    def spelt(text: Any) -> str | None:
        if type(text) is not str or renderer.needs_context(_BLANK.sub("0", text)):
            return None
        names.update(_BLANK.findall(text))
        return templating.without_jinja(_BLANK.sub(r"{{ \1 }}", text))

    for name in templating.field_names(task):
        value = getattr(task, name, None)
        if value is None or not renderer.needs_context(value):
            continue
        is_table = type(value) is dict and name == "env"
        kept[name] = {key: spelt(item) for key, item in value.items()} if is_table else spelt(value)
        if name not in fields or None in (kept[name].values() if is_table else [kept[name]]):
            return None
    return kept, sorted(names)
