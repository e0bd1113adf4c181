"""What user code prints and logs: written line by line, with secrets masked."""

from __future__ import annotations

import contextlib
import faulthandler
import io
import logging
import os
import subprocess
import sys
import threading
import time
from typing import Any

from medusa_runtime.link import masking, relay


class MaskingWriter(io.BufferedIOBase):
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._sieve = relay.Sieve(descriptor)
        self._renew_lock()
        os.register_at_fork(after_in_child=self._renew_lock)

    def _renew_lock(self) -> None:
        self._lock = threading.RLock()

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        """Stay open: code that wraps sys.stdout.buffer anew would otherwise end the log."""

    def write(self, data: Any) -> int:
        self.emit(bytes(data), hold_back=True)
        return len(data)

    def emit(self, data: bytes, hold_back: bool) -> None:
        with self._lock:
            self._sieve.secrets = [_encoded(secret) for secret in masking.secrets]
            self._sieve.write(data, hold_back)


def _encoded(secret: str) -> bytes:
    return secret.encode(errors="backslashreplace")


class _Relay:
    """Puts the program of relay.py between descriptors 1 and 2 and the log. Most tasks have no secret, and need none."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def tell(self, secret: str) -> None:
        news = [secret] if self._process else masking.secrets
        if not self._process:
            self._start()
        for each in news:
            os.write(self._orders, _encoded(each).hex().encode() + b"\n")

    def _start(self) -> None:
        self._owner, self._log = os.getpid(), os.dup(1)
        (orders, self._orders), (source, sink) = os.pipe(), os.pipe()
        # In a session of its own it outlives a kill of the task, and so writes the task's last words.
        command = [sys.executable, "-I", "-S", relay.__file__, str(orders)]
        self._process = subprocess.Popen(command, stdin=source, pass_fds=[orders], start_new_session=True)
        if faulthandler.is_enabled():
            faulthandler.enable(self._log)
        for descriptor in (1, 2):
            os.dup2(sink, descriptor)
        for descriptor in (orders, source, sink):
            os.close(descriptor)

    def stop(self) -> None:
        if self._process and self._owner == os.getpid():
            process, self._process = self._process, None
            for descriptor in (1, 2):
                os.dup2(self._log, descriptor)
            os.write(self._orders, b"\n")
            process.wait()


_relay = _Relay()
_writer = MaskingWriter(1)
_stream = io.TextIOWrapper(_writer, encoding="utf-8", errors="backslashreplace", line_buffering=True)  # type: ignore[type-var]


def capture() -> None:
    """Send stdout, stderr and logging through the mask, as one stream so that they keep their order."""
    sys.stdout = sys.stderr = _stream
    logging.Formatter.converter = time.gmtime
    logging.basicConfig(
        stream=_stream,
        level=logging.INFO,
        format="[%(asctime)s] %(levelname)s - %(message)s",
        datefmt="%Y-%m-%dT%H:%M:%SZ",
    )


def cover_subprocesses() -> None:
    """Mask also what subprocesses and C code write straight to the descriptors."""
    masking.listeners.append(_relay.tell)


def finish() -> None:
    for stream in (sys.stdout, sys.stderr, _stream):
        # User code may have replaced or detached any of them.
        with contextlib.suppress(Exception):
            stream.flush()
    with contextlib.suppress(OSError):
        _writer.emit(b"", hold_back=False)
        _relay.stop()
