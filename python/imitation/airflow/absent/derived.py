"""A value that is worked out from a missing library is itself a placeholder, as in `URL = f"{library.HOST}/api"`.

Python wants a real string or a real item there, so the statement cannot finish. It is abandoned, and its names become
placeholders. That is safe only if finishing it could have changed nothing else, which is told from the names it reads.
"""

from __future__ import annotations

import ast
import builtins
import datetime
import inspect
import logging
import pathlib
import re
import sys
from collections.abc import Iterator, Mapping
from types import CodeType, ModuleType
from typing import Any

from airflow.absent import lack, modules, placeholder

_HOOK = "__medusa_derived__"
_IMMUTABLE = (str, bytes, int, float, type(None), datetime.date, datetime.timedelta, pathlib.PurePath)
_HARMLESS = (
    *(f"builtins.{name}." for name in "abs all any bool dict enumerate float frozenset int isinstance len".split()),
    *(f"builtins.{name}." for name in "list max min print range round set sorted str sum tuple zip".split()),
    *"""datetime. json.dumps. json.loads. logging. math. os.environ.get. os.getenv. os.path. pathlib. re.
    urllib.parse.""".split(),
)
# These join tasks, bind other names or run the caller's code.
_EFFECTS = (ast.LShift, ast.RShift, ast.NamedExpr, ast.Await, ast.Yield, ast.YieldFrom)
_LOGGING = re.compile(r"^print$|log", re.IGNORECASE)

_expressions: list[ast.expr] = []


def enable() -> None:
    setattr(builtins, _HOOK, sys.modules[__name__])


def is_enabled() -> bool:
    return hasattr(builtins, _HOOK)


def compile_source(text: bytes, path: str) -> CodeType:
    if not is_enabled():
        return compile(text, path, "exec", dont_inherit=True)
    tree = ast.parse(text, path)
    _guard_within(tree)
    return compile(tree, path, "exec", dont_inherit=True)


def _guard_within(node: ast.AST) -> None:
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        block = getattr(node, field, None)
        if isinstance(block, list):
            for statement in block:
                _guard_within(statement)
            block[:] = map(_guarded, block)


def _guarded(statement: Any) -> Any:
    """Wrap an assignment to plain names, or a log line, in a handler for its refusal."""
    if isinstance(statement, ast.Assign):
        targets = statement.targets
    elif isinstance(statement, ast.AnnAssign) and statement.value:
        targets = [statement.target]
    elif isinstance(statement, ast.Expr) and _LOGGING.search(next(_paths(statement.value), [""])[0]):
        targets = []
    else:
        return statement
    value: Any = statement.value
    if isinstance(value, (ast.Constant, ast.Name)) or not all(isinstance(each, ast.Name) for each in targets):
        return statement
    names = "".join(f"{ast.unparse(each)} = " for each in targets)
    guard: Any = ast.parse(f"try: pass\nexcept {_HOOK}.caught({len(_expressions)}): {names}{_HOOK}.abandon()").body[0]
    _expressions.append(value)
    for part in ast.walk(guard):
        ast.copy_location(part, statement)
    guard.body = [statement]
    return guard


def caught(index: int) -> tuple[type[Exception], ...]:
    """Give what the expression's handler catches: the refusal that has been raised, or nothing."""
    error = sys.exc_info()[1]
    frame = sys._getframe(1)
    tree = _expressions[index]
    if not isinstance(error, lack.PlaceholderError) or not isinstance(error.missing, lack.Library):
        return ()
    if error.use == placeholder.ASKED_FOR_TASKS or any(map(_has_effect, ast.walk(tree))):
        return ()
    own = {each.id for each in ast.walk(tree) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    names = {**vars(builtins), **frame.f_globals, **frame.f_locals}
    read = [path for path in _paths(tree) if path[0] in names or path[0] not in own]
    return (lack.PlaceholderError,) if all(_is_harmless(path, names) for path in read) else ()


def abandon() -> placeholder.Placeholder:
    error = sys.exc_info()[1]
    assert isinstance(error, lack.PlaceholderError)
    lack.forgive(error)
    return placeholder.make(error.missing, error.path)


def _has_effect(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        name = getattr(node.func, "attr", getattr(node.func, "id", ""))
        return placeholder.speaks_of_tasks(name, [each.arg or "dag" for each in node.keywords])
    return isinstance(node, _EFFECTS)


def _paths(node: ast.AST) -> Iterator[list[str]]:
    """Give each dotted name that is read."""
    parts, root = [], node
    while isinstance(root, ast.Attribute):
        parts.append(root.attr)
        root = root.value
    if isinstance(root, ast.Name):
        yield [root.id, *reversed(parts)]
    else:
        for child in ast.iter_child_nodes(root):
            yield from _paths(child)


def _is_harmless(path: list[str], names: Mapping[str, Any]) -> bool:
    value = names.get(path[0], names)
    if issubclass(type(value), placeholder.Placeholder):
        # One that has decorated a function stands for the file's own code.
        return "__wrapped__" not in vars(value) and not placeholder.speaks_of_tasks(value._path.split(".")[-1], ())
    if issubclass(type(value), (modules.AbsentModule, logging.Logger, *_IMMUTABLE)):
        return True
    if isinstance(value, ModuleType):
        origin = value.__name__
    elif inspect.isclass(value) or inspect.isroutine(value):
        origin = f"{value.__module__}.{value.__name__}"
    else:
        return False
    return ".".join([origin.replace("posixpath", "os.path"), *path[1:], ""]).startswith(_HARMLESS)
