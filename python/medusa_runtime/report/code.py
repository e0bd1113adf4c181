"""What a module's source says, without running it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

_IMPORT_ERRORS = re.compile(r"\b(ImportError|ModuleNotFoundError)\b")
# These run a function in a Python of its own, whose libraries the task's image need not have.
_ISOLATING = re.compile(r"\btask\.(\w*virtualenv|\w*external_python|docker|kubernetes)\b")


class Code:
    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self._renamed = {node.asname: node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}
        self._constants: dict[str, ast.expr | None] = {}
        for node in tree.body:
            if isinstance(node, ast.Assign):
                for target in node.targets:
                    self._assign(target, node.value)
            elif isinstance(node, ast.AnnAssign):
                self._assign(node.target, node.value)

    def _assign(self, target: ast.expr, value: ast.expr | None) -> None:
        if isinstance(target, ast.Name):
            self._constants[target.id] = value
        elif isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            for name, part in zip(target.elts, value.elts):
                self._assign(name, part)

    def spelling(self, node: ast.expr) -> str:
        """Spell an expression, with what `import ... as` has renamed under its own name."""
        first, dot, rest = ast.unparse(node).partition(".")
        return self._renamed.get(first, first) + dot + rest

    def text(self, node: ast.expr) -> str | None:
        """Give the text that is written out, or that a constant of the module holds."""
        written = self._constants.get(node.id) if isinstance(node, ast.Name) else node
        return written.value if isinstance(written, ast.Constant) and isinstance(written.value, str) else None

    def imports(self) -> Iterator[str]:
        for node in ast.walk(self.tree):
            yield from _imported(node)

    def needed_imports(self) -> Iterator[str]:
        """Leave out the libraries that have a fallback, and those of functions that run in another Python."""
        spared = {inner for node in ast.walk(self.tree) for part in _spared_parts(node) for inner in ast.walk(part)}
        for node in ast.walk(self.tree):
            yield from (path for path in _imported(node) if node not in spared or path.startswith("airflow."))


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [each.name for each in node.names]
    if isinstance(node, ast.ImportFrom) and node.module and not node.level:
        return [f"{node.module}.{each.name}" for each in node.names]
    return []


def _spared_parts(node: ast.AST) -> list[ast.stmt]:
    if isinstance(node, ast.Try) and any(map(_is_fallback, node.handlers)):
        return node.body
    if isinstance(node, ast.FunctionDef) and any(_ISOLATING.match(ast.unparse(each)) for each in node.decorator_list):
        return node.body
    return []


def _is_fallback(handler: ast.ExceptHandler) -> bool:
    catches = handler.type is not None and _IMPORT_ERRORS.search(ast.unparse(handler.type)) is not None
    return catches and not isinstance(handler.body[-1], ast.Raise)
