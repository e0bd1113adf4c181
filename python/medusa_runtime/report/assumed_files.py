"""Stand-ins for the files that the old site had and this machine has not."""

from __future__ import annotations

import builtins
import functools
import io
import os
import sys
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any

from airflow.absent import callers

from medusa_runtime.files import source
from medusa_runtime.link import host
from medusa_runtime.report import guesses
from medusa_runtime.report.guesses import Text

_SETTINGS = (".json", ".yaml", ".yml")
_GO_BETWEENS = (__name__, "genericpath", "glob", "os", "pathlib", "pathlib._abc", "pathlib._local")


class Invented(io.StringIO):
    """A file of settings, such as one that a deployment writes."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self.name = path

    def read(self, size: int | None = -1, /) -> Text:
        return Text(os.path.splitext(os.path.basename(self.name))[0])


def cover(roots: Sequence[str], invent: bool) -> None:
    def in_repository(path: str, exists: Callable[[str], bool]) -> str | None:
        """Find what is named by its place on the old site, such as /opt/airflow/dags/team."""
        parts = path.split("/")
        tails = (
            os.path.join(root, *parts[cut:]) for cut in range(1, len(parts) - 1 + _is_assumed(path)) for root in roots
        )
        found = None if os.path.isabs(path) and source.in_repository(path) else next(filter(exists, tails), None)
        if found:
            host.transport.note("assumed path", path)
        return found

    def open_file(file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        if isinstance(file, (str, os.PathLike)) and isinstance(os.fspath(file), Text):
            file = "".join(str.__iter__(os.fspath(file)))  # A stand-in is also a number, and so a file descriptor.
        is_writing = bool(set(mode) - set("rbt"))
        if is_writing and _is_assumed(file):
            return real_open(os.devnull, mode.replace("x", "w"), *arguments, **options)
        try:
            return real_open(file, mode, *arguments, **options)
        except FileNotFoundError:
            path = os.fsdecode(file)
            if is_writing:
                raise
            if found := in_repository(path, os.path.isfile):
                return real_open(found, mode, *arguments, **options)
            if not ((path.endswith(_SETTINGS) or _is_assumed(path)) and _repository_asks()):
                raise
            host.transport.note("could assume", "files")
            if not invent:
                raise
        shown = os.path.relpath(path, roots[0]) if source.in_repository(path) else path
        host.transport.note("assumed file", shown)
        source.warn(f"{shown} does not exist, and is assumed for this report alone; the file needs it to load")
        return Invented(path)

    def listing(list_folder: Any) -> Any:
        @functools.wraps(list_folder)
        def list_or_find(path: Any = ".") -> Any:
            try:
                return list_folder(path)
            except FileNotFoundError:
                found = _repository_asks() and in_repository(os.fsdecode(path), os.path.isdir)
                if not found:
                    raise
            return list_folder(found)

        return list_or_find

    real_open = open
    builtins.open = io.open = functools.wraps(open)(open_file)
    os.listdir, os.scandir = listing(os.listdir), listing(os.scandir)


def _is_assumed(file: Any) -> bool:
    """Say whether a path begins with a stand-in."""
    return isinstance(file, (str, os.PathLike)) and os.fsdecode(file).partition("/")[0] in guesses.spellings


def _repository_asks() -> bool:
    frame: FrameType = sys._getframe(1)
    while frame.f_back and callers.module_of(frame) in _GO_BETWEENS:
        frame = frame.f_back
    return callers.is_repository(frame)
