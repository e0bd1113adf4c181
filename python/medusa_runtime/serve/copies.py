"""Lets a process that has imported a file serve many requests, each in a fork of itself that no other has touched."""

from __future__ import annotations

import gc
import itertools
import os
import posix
import signal
from collections.abc import Callable

from medusa_runtime.serve import limits


def repeat(serve: Callable[[bool], bool], channel_descriptor: int) -> None:
    """Call serve in one fork after another, until it gives False. If a fork dies, so does this process, alike."""
    gc.freeze()
    # It is the fork that must say where it was when its time ran out.
    signal.pthread_sigmask(signal.SIG_BLOCK, [limits.DUMP_SIGNAL])
    served, tell = os.pipe()
    os.set_blocking(served, False)
    for number in itertools.count():
        pid = os.fork()
        if pid == 0:
            try:
                limits.dump_stack_on_death(channel_descriptor)
                signal.pthread_sigmask(signal.SIG_UNBLOCK, [limits.DUMP_SIGNAL])
                if serve(number == 0):
                    os.write(tell, b".")
            finally:
                posix._exit(0)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        try:
            os.read(served, 1)
        except BlockingIOError:
            if code < 0:
                signal.raise_signal(-code)
            posix._exit(code)
