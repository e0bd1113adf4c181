"""Watches what a file reads while it loads, so that it is evaluated again only when one of those changes."""

from __future__ import annotations

import contextlib
import functools
import os
import pathlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from airflow.core import host
from medusa.runtime.folder import Folder

_VOLATILE_EVENTS = frozenset(
    """os.exec os.fork os.posix_spawn os.system socket.connect socket.getaddrinfo socket.gethostbyname socket.sendto
    sqlite3.connect subprocess.Popen""".split()
)
_LISTING_EVENTS = ("os.listdir", "os.scandir")
_SYSTEM_PATHS = ("/dev", "/etc/localtime", "/etc/timezone", "/etc/zoneinfo", "/proc", "/sys", "/usr/lib", "/usr/share")
# Drivers that reach the network from C, where no audit event shows it.
_NATIVE_CLIENTS = ("MySQLdb", "cx_Oracle", "grpc", "psycopg", "psycopg2", "pycurl", "pyodbc")


class _Watcher:
    def __init__(self, folder: Folder) -> None:
        self.active = True
        self._folder = folder
        installed = (
            *_SYSTEM_PATHS,
            *sys.path,
            sys.prefix + "/lib",
            sys.base_prefix + "/lib",
            sys.base_prefix + "/share",
        )
        self._installed = tuple(os.path.join(path, "") for path in installed)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self.active:
            return
        if event == "open":
            if arguments[2] & os.O_ACCMODE != os.O_WRONLY:
                self.read("file", arguments[0])
        elif event in _LISTING_EVENTS:
            # The import system lists folders too, but what it looks for in them is noted exactly.
            if sys._getframe(1).f_code.co_name != "_fill_cache":
                self.read("folder", arguments[0] or ".")
        elif event in _VOLATILE_EVENTS:
            host.transport.note("volatile", "")

    def read(self, kind: str, path: Any) -> None:
        if not self.active or not isinstance(path, (str, bytes, os.PathLike)):
            return
        path = os.path.abspath(os.fsdecode(path))
        if (relative := self._folder.relative(path)) is not None:
            if (kind, relative) != ("file", "."):
                host.transport.note(kind, relative)
        elif not os.path.join(path, "").startswith(self._installed):
            host.transport.note("volatile", "")

    def noting(self, stat: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(stat)
        def noting_stat(path: Any, *args: Any, **options: Any) -> Any:
            if options.get("dir_fd") is not None:
                return stat(path, *args, **options)
            self.read("file", path)
            try:
                return stat(path, *args, **options)
            except FileNotFoundError:
                self.read("folder", path)  # It may come to exist as either.
                raise

        return noting_stat


_watchers: list[_Watcher] = []


@contextlib.contextmanager
def unwatched() -> Iterator[None]:
    """Keep what we read for ourselves out of the file's inputs."""
    watcher = _watchers[-1]
    was_active, watcher.active = watcher.active, False
    try:
        yield
    finally:
        watcher.active = was_active


@contextlib.contextmanager
def watch(folder: Folder) -> Iterator[None]:
    if not _watchers:  # A process that loads several files has one folder.
        _watchers.append(_Watcher(folder))
        sys.addaudithook(_watchers[0].audit)
        # Asking whether a file exists raises no audit event. Before Python 3.11, pathlib keeps its own os.stat.
        os.stat = _watchers[0].noting(os.stat)
        pathlib.Path.stat = _watchers[0].noting(pathlib.Path.stat)  # type: ignore[method-assign]
    watcher = _watchers[0]
    watcher.active = True
    try:
        yield
    finally:
        watcher.active = False
        if any(name in sys.modules for name in _NATIVE_CLIENTS):
            host.transport.note("volatile", "")
