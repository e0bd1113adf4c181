"""Whose code is asking: the repository's, a provider's or our own."""

from __future__ import annotations

import ast
import builtins
import dis
import functools
import sys
from collections.abc import Iterator
from types import FrameType

from medusa_runtime.files import source

# These modules, and those under them, ask on behalf of their callers. Code that wraps a function adds its own module.
go_betweens = [
    "importlib",
    "_frozen_importlib",
    "airflow.absent",
    "airflow._aliases",
    "medusa_runtime.files.observation",
    "medusa_runtime.files.wrappers",
]
# These look at any object that they are handed, and decide nothing about a DAG by it.
_INSPECTORS = frozenset(
    "abc airflow asyncio copy dataclasses enum functools inspect logging medusa medusa_runtime typing typing_extensions".split()
)
_IMPORT_ERRORS = ("ImportError", "ModuleNotFoundError")


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", ""))


def caller() -> FrameType:
    """Give the frame that is importing or using something."""
    frame, passed_over = sys._getframe(1), tuple(go_betweens)
    while frame.f_back and (module_of(frame) == "airflow" or module_of(frame).startswith(passed_over)):
        if module_of(frame) == "importlib.util":  # find_spec is a question, which deserves a true answer.
            break
        frame = frame.f_back
    return frame


def is_provider(frame: FrameType) -> bool:
    return module_of(frame).startswith("airflow.providers.")


def is_repository(frame: FrameType) -> bool:
    return source.in_repository(frame.f_code.co_filename)


def is_inspector(frame: FrameType) -> bool:
    return module_of(frame).partition(".")[0] in _INSPECTORS and not is_provider(frame)


def instruction(frame: FrameType) -> str:
    return dis.opname[frame.f_code.co_code[frame.f_lasti]]


def discards_result(frame: FrameType) -> bool:
    """Say whether the call that a frame is making is a statement by itself."""
    following = (dis.opname[code] for code in frame.f_code.co_code[frame.f_lasti + 2 :: 2])
    return next((name for name in following if name != "CACHE"), "") == "POP_TOP"


def is_probing(frame: FrameType) -> bool:
    """Say whether the repository is asking if an attribute exists, with hasattr or with a default for getattr."""
    if not (is_repository(frame) and "CALL" in instruction(frame)):
        return False
    return any(
        isinstance(node, ast.Call)
        and (getattr(node.func, "id", ""), len(node.args)) in (("hasattr", 2), ("getattr", 3))
        and _covers(node, frame.f_lineno)
        for statement in statements(frame)
        for node in ast.walk(statement)
    )


def statements(frame: FrameType) -> Iterator[ast.stmt]:
    """Give the statements around a frame's line, from the outside in."""
    pending: list[ast.AST] = [_syntax(frame.f_code.co_filename)]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.stmt):
            if not _covers(node, frame.f_lineno):
                continue
            yield node
        pending.extend(child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr))


def has_fallback(frame: FrameType, broad: bool = False) -> bool:
    """Say whether the code catches the ImportError of its current line, and carries on. If broad, any handler does."""
    handled = False
    for node in statements(frame):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            handled = False
        elif isinstance(node, ast.Try) and any(_covers(part, frame.f_lineno) for part in node.body):
            handled = handled or any(_catches(h.type, broad) and not _gives_up(h) for h in node.handlers)
        elif isinstance(node, ast.With):
            handled = handled or any(_catches(item.context_expr, broad) for item in node.items)
    return handled


def unbound_names(frame: FrameType) -> list[str]:
    """Give the names that a module uses and gets from nowhere, unless from an `import *`."""
    used: set[str] = set()
    bound = {*frame.f_globals, *vars(builtins)}
    for node in ast.walk(_syntax(frame.f_code.co_filename)):
        if isinstance(node, ast.Name):
            (used if isinstance(node.ctx, ast.Load) else bound).add(node.id)
        elif not isinstance(node, ast.keyword):
            bound.update(str(getattr(node, field, "")).partition(".")[0] for field in ("name", "asname", "arg"))
    return sorted(name for name in used - bound if not name.startswith("_"))


def attributes_read(frame: FrameType, module: str) -> list[str]:
    """Give the names that a frame's file takes from a module that it imports whole."""
    nodes = list(ast.walk(_syntax(frame.f_code.co_filename)))
    aliases = {node.asname or module for node in nodes if isinstance(node, ast.alias) and node.name == module}
    return [node.attr for node in nodes if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in aliases]


def _covers(node: ast.stmt | ast.expr, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or node.lineno)


def _catches(node: ast.expr | None, broad: bool) -> bool:
    names = (*_IMPORT_ERRORS, "Exception", "BaseException") if broad else _IMPORT_ERRORS
    return broad if node is None else any(getattr(part, "id", "") in names for part in ast.walk(node))


def _gives_up(handler: ast.ExceptHandler) -> bool:
    last = handler.body[-1]
    return isinstance(last, ast.Raise) or ast.unparse(last).startswith(("sys.exit(", "exit("))


@functools.cache
def _syntax(path: str) -> ast.Module:
    try:
        return ast.parse(source.read(path))
    except (OSError, SyntaxError, ValueError):  # The code was compiled from a string.
        return ast.Module([], [])
