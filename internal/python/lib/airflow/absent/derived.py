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


def enable() -> None:
    setattr(builtins, _HOOK, sys.modules[__name__])


def compile_source(text: bytes, path: str) -> CodeType:
    if not hasattr(builtins, _HOOK):
        return compile(text, path, "exec", dont_inherit=True)
    tree = ast.parse(text, path)
    _guard_within(tree)
    return compile(tree, path, "exec", dont_inherit=True)


def _guard_within(node: ast.AST) -> None:
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        if isinstance(block := getattr(node, field, None), list):
            for statement in block:
                _guard_within(statement)
            block[:] = map(_guarded, block)


def _guarded(statement: Any) -> Any:
    """Wrap an assignment to plain names, or a call that stands alone, so that `abandon` gets its refusal."""
    if isinstance(statement, ast.Assign):
        targets = statement.targets
    elif isinstance(statement, ast.AnnAssign) and statement.value:
        targets = [statement.target]
    elif isinstance(statement, ast.Expr) and ast.unparse(statement.value).lower().startswith(("print(", "log", "_log")):
        targets = []
    else:
        return statement
    value: Any = statement.value
    if isinstance(value, (ast.Constant, ast.Name)) or not all(isinstance(each, ast.Name) for each in targets):
        return statement
    names = "".join(f"{ast.unparse(each)} = " for each in targets)
    guard: Any = ast.parse(f"try: pass\nexcept {_HOOK}.lack.PlaceholderError: {names}{_HOOK}.abandon()").body[0]
    for part in ast.walk(guard):
        ast.copy_location(part, statement)
    # The handler is given the expression's text, as the file may have changed or be inside an archive.
    guard.handlers[0].body[0].value.args = [ast.copy_location(ast.Constant(ast.unparse(value)), statement)]
    guard.body = [statement]
    return guard


def abandon(expression: str) -> placeholder.Placeholder:
    """Give the expression's placeholder, or raise the refusal that is being handled."""
    error, frame = sys.exc_info()[1], sys._getframe(1)
    assert isinstance(error, lack.PlaceholderError)
    tree = ast.parse(f"({expression})")
    own = {each.id for each in ast.walk(tree) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    names = {**vars(builtins), **frame.f_globals, **frame.f_locals}
    read = [path for path in _paths(tree) if path[0] in names or path[0] not in own]
    if not isinstance(error.missing, lack.Library) or error.use == placeholder.ASKED_FOR_TASKS:
        raise error
    if any(map(_has_effect, ast.walk(tree))) or not all(_is_harmless(path, names) for path in read):
        raise error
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
