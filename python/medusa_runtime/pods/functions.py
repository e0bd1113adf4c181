"""Packs a function's source and arguments for another interpreter, where guest.py unpacks them."""

from __future__ import annotations

import ast
import base64
import importlib
import inspect
import io
import pickle
import pkgutil
import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from types import SimpleNamespace
from typing import Any, NamedTuple

from medusa_runtime.link import moments

# Every Python since 3.4 reads it.
PROTOCOL = 4
# This is below Linux's limit on one variable.
_PIECE = 100_000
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


def determine_kwargs(func: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Pick the keyword arguments that a callable takes, beyond those that `args` fills."""
    try:
        parameters = list(inspect.signature(func).parameters.values())
    except ValueError:  # Some built-in functions have no signature.
        return {}
    positional = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    filled = positional[: len(args)]
    if reserved := [name for name in filled if name in kwargs]:
        raise ValueError(
            f"a positional argument fills the parameter {reserved[0]!r}, whose name is reserved by the context or "
            "op_kwargs; rename it, or give it by keyword"
        )
    if any(p.kind is p.VAR_KEYWORD for p in parameters):
        names = list(kwargs)
    else:
        names = [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    return {name: kwargs[name] for name in names if name in kwargs}


def portable(context: Mapping[str, Any], function: Callable[..., Any]) -> dict[str, Any]:
    """Give the part of the context that the function takes, and that needs nothing installed."""
    wanted = determine_kwargs(function, (), dict.fromkeys(context))
    # Airflow gives some values as proxies, which only it could unpack.
    values = {
        name: getattr(context[name], "__wrapped__", context[name]) for name in wanted if _PORTABLE.fullmatch(name)
    }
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
                return f"{value.isoformat()} {moments.zone_name(value.tzinfo, value)}"
            return None

    arguments = io.BytesIO()
    Pickler(arguments, PROTOCOL).dump((tuple(args), dict(kwargs)))
    name, text = _source(function)
    call = {"name": name, "source": text, "file": inspect.unwrap(function).__code__.co_filename}
    return pickle.dumps({**call, "serializer": serializer, "arguments": arguments.getvalue(), **more}, PROTOCOL)


def program(python: list[str], result_file: str) -> list[str]:
    """Give the command of a container that calls the function which as_variables has packed."""
    guest = pkgutil.get_data(__name__.rpartition(".")[0], "guest.py") or b""
    return [*python, "-c", guest.decode(), "--packed", result_file]


def as_variables(task: Any, context: Mapping[str, Any]) -> dict[str, str]:
    """Pack a task's function and arguments, so that the image needs nothing that the rest of the file imports."""
    function = task.python_callable
    offered = {**portable(context, function), **task.op_kwargs}
    call = pack(function, task.op_args, determine_kwargs(function, task.op_args, offered))
    text = base64.b64encode(zlib.compress(call)).decode()
    return {f"PACKED_CALL_{start // _PIECE}": text[start : start + _PIECE] for start in range(0, len(text), _PIECE)}
