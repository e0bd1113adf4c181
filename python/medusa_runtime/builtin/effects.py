"""Tells from a module's syntax what importing it may do."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

# Airflow reads these only for its pages and its logs.
_DISPLAY_SETTINGS = ("DASHBOARD_UIALERTS", "DEFAULT_LOGGING_CONFIG", "LOGGING_CONFIG", "STATE_COLORS")
_SETS_VARIABLES = re.compile(r"(^|\.)(environ\.(clear|pop|setdefault|update)|load_dotenv|putenv|unsetenv)$")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def _top_level(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Give the statements that run when a module is imported, with those of its conditions and handlers."""
    for node in body:
        if isinstance(node, (ast.If, ast.Try, ast.ExceptHandler)):
            yield from _top_level(child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr))
        else:
            yield node


def _run_on_import(tree: ast.Module) -> Iterator[ast.AST]:
    """Give every node outside functions, and those of a plug-in's on_load and of the functions that these call."""
    functions = {node.name: node for node in ast.walk(tree) if isinstance(node, _FUNCTIONS)}
    pending: list[ast.AST] = [tree]
    if "on_load" in functions:
        pending += functions.pop("on_load").body
    while pending:
        node = pending.pop()
        if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
            pending += node.orelse
        elif not isinstance(node, (*_FUNCTIONS, ast.Lambda)):
            yield node
            pending += ast.iter_child_nodes(node)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in functions:
            pending += functions.pop(node.func.id).body


def names_bound(tree: ast.Module) -> Iterator[str]:
    for statement in _top_level(tree.body):
        if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
            yield statement.name
        elif isinstance(statement, (ast.Import, ast.ImportFrom)):
            yield from (each.asname or each.name for each in statement.names)
        else:
            names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
            yield from (name.id for name in names if isinstance(name.ctx, ast.Store))


def imports(tree: ast.Module) -> list[str]:
    """Give what may be modules that the module imports, with their packages. Airflow's own are left out."""
    paths = []
    for node in _run_on_import(tree):
        if isinstance(node, ast.Import):
            paths += [each.name.split(".") for each in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            paths += [[*node.module.split("."), each.name] for each in node.names]
    return sorted({".".join(path[: end + 1]) for path in paths if path[0] != "airflow" for end in range(len(path))})


def may_have_effect(tree: ast.Module) -> bool:
    """Say whether a module may do more than give the UI or the logs a value."""
    return "*" in names_bound(tree) or changes_environment(tree) or not all(map(_is_harmless, _top_level(tree.body)))


def _is_harmless(statement: ast.AST) -> bool:
    if isinstance(statement, ast.Assign):
        return all(isinstance(target, ast.Name) or _is_for_display(target) for target in statement.targets)
    if isinstance(statement, ast.AugAssign):
        return _is_for_display(statement.target)
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Constant) or _is_for_display(statement.value)
    return isinstance(statement, (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef, ast.AnnAssign, ast.Pass))


def _is_for_display(node: ast.expr) -> bool:
    return re.split(r"\W", ast.unparse(node))[0] in _DISPLAY_SETTINGS


def changes_environment(tree: ast.Module) -> bool:
    return any(map(_sets_variable, _run_on_import(tree)))


def _sets_variable(node: ast.AST) -> bool:
    if isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
        return ast.unparse(node.value).rpartition(".")[2] == "environ"
    return isinstance(node, ast.Call) and _SETS_VARIABLES.search(ast.unparse(node.func)) is not None


def adds_listeners(tree: ast.Module) -> bool:
    return any(map(_adds_listener, ast.walk(tree)))


def _adds_listener(node: ast.AST) -> bool:
    if isinstance(node, ast.FunctionDef):
        return node.name == "listeners"
    if isinstance(node, ast.Call):
        return ast.unparse(node.func).endswith(("listeners.append", "listeners.extend", ".add_listener"))
    if not isinstance(node, (ast.Assign, ast.AnnAssign, ast.AugAssign)) or node.value is None:
        return False
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    names = [getattr(part, "id", getattr(part, "attr", "")) for target in targets for part in ast.walk(target)]
    return "listeners" in names and ast.unparse(node.value) not in ("[]", "()", "None")
