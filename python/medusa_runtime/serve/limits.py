"""Keeps an evaluation within its memory, and has it say where it was if it cannot end in order."""

from __future__ import annotations

import contextlib
import faulthandler
import os
import resource
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

# Go sends this when the time is up.
DUMP_SIGNAL = signal.SIGVTALRM
_MEMORY_CHECK_SECONDS = 0.02


def dump_stack_on_death(descriptor: int) -> None:
    """faulthandler works from a C signal handler, so neither a busy extension nor an `except` can stop it."""
    faulthandler.enable(descriptor)
    faulthandler.register(DUMP_SIGNAL, descriptor, chain=True)
    exit_now, pid = os._exit, os.getpid()

    def dump_and_exit(status: int) -> NoReturn:
        if os.getpid() == pid:
            faulthandler.dump_traceback(descriptor, all_threads=False)
        exit_now(status)

    os._exit = dump_and_exit


def waited_for_core(pid: int) -> float:
    """Give the seconds for which a process, and the slowest that it now waits for, were ready but had no core.

    Only Linux tells.
    """
    folder = Path(f"/proc/{pid}/task/{pid}")
    seconds = 0.0
    with contextlib.suppress(OSError):
        seconds += int((folder / "schedstat").read_text().split()[1]) / 1e9
        children = (folder / "children").read_text().split()
        seconds += max((waited_for_core(int(child)) for child in children), default=0)
    return seconds


@contextlib.contextmanager
def memory(limit: int) -> Iterator[None]:
    # Each of OpenBLAS's threads reserves a buffer, and on a large machine they alone would pass the limit.
    os.putenv("OPENBLAS_NUM_THREADS", "1")
    try:
        with _watched(limit) if sys.platform == "darwin" else _capped(limit):
            yield
    except MemoryError as error:
        error.args = (f"more than {limit >> 20} MiB of memory was needed; move heavy work into a task",)
        raise


@contextlib.contextmanager
def _capped(limit: int) -> Iterator[None]:
    before = soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (limit if soft == resource.RLIM_INFINITY else min(limit, soft), hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


@contextlib.contextmanager
def _watched(limit: int) -> Iterator[None]:
    """macOS enforces no limit on memory, so measure it as the file runs."""

    def check(*_: object) -> None:
        if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > limit:
            raise MemoryError

    signal.signal(signal.SIGPROF, check)
    signal.setitimer(signal.ITIMER_PROF, _MEMORY_CHECK_SECONDS, _MEMORY_CHECK_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
