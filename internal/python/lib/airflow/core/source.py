"""The DAG file being evaluated: which of its lines is running, and what it is warned of."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from types import FrameType

from airflow.core import host

path = ""
warnings: dict[str, int] = {}


def current_line() -> int:
    """Give the innermost line of the DAG file on the stack, or 0."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code.co_filename != path:
        frame = frame.f_back
    return frame.f_lineno if frame else 0


def warn(message: str, line: int = 0) -> None:
    """Warn once, at the first line that gives cause."""
    if message not in warnings:
        warnings[message] = line or current_line()


def warn_ignored(argument: str, line: int = 0) -> None:
    host.transport.note("argument", argument)
    warn(f"{argument} is accepted, but has no effect in Medusa", line)


@contextlib.contextmanager
def blame(line: int, subject: str) -> Iterator[None]:
    """Tie an error to a definition whose line is no longer on the stack."""
    try:
        yield
    except Exception as error:
        vars(error).setdefault("medusa_blame", (line, subject))
        raise
