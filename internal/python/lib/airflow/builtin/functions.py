"""Packs a function's source and arguments for another interpreter, where guest.py unpacks them."""

from __future__ import annotations

import ast
import importlib
import inspect
import io
import pickle
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from types import SimpleNamespace
from typing import Any, NamedTuple

from airflow.core import context as contexts
from airflow.core import timezone

# Every Python since 3.4 reads it.
PROTOCOL = 4
_TASK_DECORATOR = re.compile(r"(\w+\.)*(task|setup|teardown|\w+_task)\b")
_PORTABLE = re.compile(
    r"(\w+_)?(ds|ts)(_nodash\w*)?|\w+_date(_success)?|\w*data_interval_\w+|run_id|task_instance_key_str|test_mode"
    r"|expanded_ti_count|task_reschedule_count|templates_dict"
)
_RUN_FIELDS = "conf dag_id data_interval_end data_interval_start logical_date run_id start_date".split()


class Parsed(NamedTuple):
    node: ast.FunctionDef
    # The function on the lines that it has in its file, and nothing else.
    lines: list[str]


def parse_function(function: Callable[..., Any]) -> Parsed:
    lines, first = inspect.getsourcelines(function)
    nested = lines[0][0].isspace()
    # Removing the indentation would change the strings that span lines.
    lines = ["\n"] * (first - 1 - nested) + ["if True:\n"] * nested + lines
    try:
        node = ast.parse("".join(lines)).body[0]
    except SyntaxError:
        raise ValueError(f"{function!r} is not written with def") from None
    node = node.body[0] if isinstance(node, ast.If) else node
    if not isinstance(node, ast.FunctionDef):
        raise ValueError(f"{function!r} is not written with def")
    return Parsed(node, lines)


def check(function: Any) -> None:
    if not inspect.isfunction(function) or function.__name__ == "<lambda>" or inspect.isgeneratorfunction(function):
        raise ValueError(f"only a plain function, written with def, can run in another Python, and not {function!r}")


def _source(function: Callable[..., Any]) -> tuple[str, str]:
    """Give the function's name, and its text without the decorators that make it a task."""
    node, lines = parse_function(function)
    ours = [each for each in node.decorator_list if _TASK_DECORATOR.match(ast.unparse(each))]
    # If it was applied under another name, it is the one that this function has not been through.
    for decorator in ours or ([] if hasattr(function, "__wrapped__") else node.decorator_list):
        for number in range(decorator.lineno - 1, decorator.end_lineno or 0):
            lines[number] = "\n"
    return node.name, "".join(lines)


def portable(context: Mapping[str, Any], function: Callable[..., Any]) -> dict[str, Any]:
    """Give the part of the context that the function takes, and that needs nothing installed."""
    wanted = contexts.determine_kwargs(function, (), dict.fromkeys(context))
    values = {name: context[name] for name in wanted if _PORTABLE.fullmatch(name)}
    if "params" in wanted:
        values["params"] = dict(context["params"])
    if "dag_run" in wanted:
        values["dag_run"] = SimpleNamespace(**{name: getattr(context["dag_run"], name) for name in _RUN_FIELDS})
    return values


def pack(
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    serializer: str = "pickle",
    **more: Any,
) -> bytes:
    class Pickler(importlib.import_module(serializer).Pickler):  # type: ignore[misc]
        def persistent_id(self, value: Any) -> Any:
            """Send pendulum's dates in a form that needs no pendulum."""
            if isinstance(value, datetime) and value.tzinfo and type(value).__module__.startswith("pendulum"):
                return f"{value.isoformat()} {timezone.zone_name(value.tzinfo, value)}"
            return None

    arguments = io.BytesIO()
    Pickler(arguments, PROTOCOL).dump((tuple(args), dict(kwargs)))
    name, text = _source(function)
    call = {"name": name, "source": text, "file": inspect.unwrap(function).__code__.co_filename}
    return pickle.dumps({**call, "serializer": serializer, "arguments": arguments.getvalue(), **more}, PROTOCOL)
