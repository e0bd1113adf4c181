"""The `sql` of a task: a statement, several, or the text of a file."""

from __future__ import annotations

from typing import Any


def joined(sql: Any) -> str:
    parts = sql if isinstance(sql, (list, tuple)) else [sql]
    if not parts or not all(isinstance(part, str) and part.strip() for part in parts):
        raise ValueError(f"sql must be a statement, a list of them or the name of a .sql file, not {sql!r:.100}")
    # A statement may end in a comment, so its semicolon has a line of its own.
    return "\n;\n".join(parts) + "\n"
