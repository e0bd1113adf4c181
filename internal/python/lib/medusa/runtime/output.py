"""What user code prints and logs: written line by line, with secrets masked."""

from __future__ import annotations

import contextlib
import io
import logging
import os
import sys
import threading
import time
from typing import Any

from airflow.core import masking


class MaskingWriter(io.BufferedIOBase):
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._pending = b""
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
        """Write what is safe. An ending that may be the start of a secret waits for the next write."""
        with self._lock:
            data, secrets = (
                self._pending + data,
                [secret.encode(errors="backslashreplace") for secret in masking.secrets],
            )
            held = 0
            for secret in secrets:
                data = data.replace(secret, masking.MASK.encode())
            if hold_back:
                held = max((_overlap(data, secret) for secret in secrets), default=0)
            rest, self._pending = memoryview(data)[: len(data) - held], data[len(data) - held :]
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]


def _overlap(data: bytes, secret: bytes) -> int:
    """Give the length of the longest ending of the data with which the secret begins."""
    start = data.find(secret[:1], max(0, len(data) - len(secret)))
    while start >= 0 and not secret.startswith(data[start:]):
        start = data.find(secret[:1], start + 1)
    return 0 if start < 0 else len(data) - start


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


def finish() -> None:
    for stream in (sys.stdout, sys.stderr, _stream):
        # User code may have replaced or detached any of them.
        with contextlib.suppress(Exception):
            stream.flush()
    with contextlib.suppress(OSError):
        _writer.emit(b"", hold_back=False)
