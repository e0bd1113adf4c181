"""The DAG file being evaluated: which of its lines is running, and what it is warned of."""

from __future__ import annotations

import dis
import sys
from types import CodeType, FrameType

from airflow.core import host

path = ""
warnings: dict[str, int] = {}
# What the file, or a helper, uses that may give other commands each time that it is imported.
clocks: set[str] = set()

_CLOCKS = frozenset(
    """now utcnow today yesterday tomorrow days_ago localtime gmtime time_ns ctime asctime uuid1 uuid4
    random urandom token_hex token_urlsafe""".split()
)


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


class blame:
    """Ties an error to a definition whose line is no longer on the stack. As a generator it would cost five times more."""

    def __init__(self, line: int, subject: str) -> None:
        self._blamed = line, subject

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception):
            vars(error).setdefault("medusa_blame", self._blamed)


def _asks_the_time(code: CodeType) -> bool:
    """Tell time.time() and time.strftime() from time.sleep(), and from a date's own strftime."""
    module = None
    for step in dis.get_instructions(code):
        if step.opname not in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"):
            module = step.argval if step.opname.startswith(("LOAD", "IMPORT")) else module
        elif module == "time" and step.argval in ("time", "strftime"):
            return True
    return False


def note_code(code: CodeType) -> None:
    """Take note of code from the DAG folder that is about to run."""
    clocks.update(_CLOCKS.intersection(code.co_names))
    if "time" in code.co_names and _asks_the_time(code):
        clocks.add("time")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            note_code(constant)
