"""Tells a DAG file that has built no DAG from a helper, which is not meant to build any."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType
from typing import Any

from medusa_runtime.files import source

# Calling a thing of such a name is an attempt to make a DAG, as with DAG, DbtDag, load_yaml_dags and DagFactory.
_MAKES_DAGS = re.compile(r"dags?(factory|builder)?$|^globals$", re.IGNORECASE)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)


def warn(text: bytes, file_globals: dict[str, Any]) -> None:
    line = next(_attempts(ast.parse(text).body, file_globals), 0)
    if line:
        source.warn(
            "the file builds no DAG, although this line looks meant to; check for an error that it catches, "
            "an empty list, or a @dag function that is never called",
            line,
        )


def _attempts(nodes: Iterable[ast.AST], file_globals: dict[str, Any]) -> Iterator[int]:
    """Give the lines that would make a DAG when the file is imported."""
    for node in nodes:
        if isinstance(node, _DEFINITIONS):
            if any(_last_name(decorator) == "dag" for decorator in getattr(node, "decorator_list", ())):
                yield node.lineno
        elif isinstance(node, ast.If) and "__main__" in ast.unparse(node.test):
            yield from _attempts(node.orelse, file_globals)
        else:
            if isinstance(node, ast.Call) and _makes_dags(_last_name(node), file_globals, set()):
                yield node.lineno
            yield from _attempts(ast.iter_child_nodes(node), file_globals)


def _last_name(node: ast.AST) -> str:
    called = node.func if isinstance(node, ast.Call) else node
    return str(getattr(called, "attr", getattr(called, "id", "")))


def _makes_dags(name: str, names: dict[str, Any], seen: set[CodeType]) -> bool:
    """Go by the name, and then by the names in the repository's function or class of that name."""
    if _MAKES_DAGS.search(name):
        return True
    value = names.get(name)
    members = vars(value).values() if issubclass(type(value), type) else [value]
    for function in (member for member in members if type(member) is FunctionType):
        code = function.__code__
        if code not in seen and source.in_repository(code.co_filename):
            seen.add(code)
            used = (each for each in code.co_names if each in function.__globals__ or each == "globals")
            if any(_makes_dags(each, function.__globals__, seen) for each in used):
                return True
    return False
