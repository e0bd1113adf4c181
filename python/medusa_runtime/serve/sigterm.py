"""Keeps a task's SIGTERM handler out of the processes that it forks.

Python misses a signal that comes during a fork, or just as a wait begins. A process pool would then wait for ever for its worker.
"""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Callable


def handle_in_this_process(handler: Callable[..., None]) -> None:
    forking = threading.local()

    def block() -> None:
        forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])

    def unblock() -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, forking.mask)

    def drop_handler() -> None:
        if signal.getsignal(signal.SIGTERM) == handler:  # The task may have set its own.
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        unblock()

    os.register_at_fork(before=block, after_in_parent=unblock, after_in_child=drop_handler)
    signal.signal(signal.SIGTERM, handler)
