"""Masks secrets in a stream. Run as a program it copies its input, and so it imports nothing of ours."""

from __future__ import annotations

import os
import select
import sys

_MASK = b"***"
_CHUNK = 1 << 16
# No more than this can be waiting in a pipe.
_PIPE_CHUNKS = 16


class Sieve:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._pending = b""
        # The longest come first.
        self.secrets: list[bytes] = []

    def write(self, data: bytes, hold_back: bool) -> None:
        """Write what is safe. An ending that may be the start of a secret waits for the next write."""
        data = self._pending + data
        for secret in self.secrets:
            data = data.replace(secret, _MASK)
        held = max((_overlap(data, secret) for secret in self.secrets), default=0) if hold_back else 0
        rest, self._pending = memoryview(data)[: len(data) - held], data[len(data) - held :]
        while rest:
            rest = rest[os.write(self._descriptor, rest) :]


def _overlap(data: bytes, secret: bytes) -> int:
    """Give the length of the longest ending of the data with which the secret begins."""
    start = data.find(secret[:1], max(0, len(data) - len(secret)))
    while start >= 0 and not secret.startswith(data[start:]):
        start = data.find(secret[:1], start + 1)
    return 0 if start < 0 else len(data) - start


def _is_ready(descriptor: int) -> bool:
    waiting = select.poll()
    waiting.register(descriptor, select.POLLIN)
    return bool(waiting.poll(0))


def main(orders: int) -> None:
    """Each line of the orders is a secret in hexadecimal, or is empty to say that the task has ended."""
    sieve = Sieve(1)
    unread = b""
    last_chunks = None
    waiting = select.poll()
    for descriptor in (0, orders):
        waiting.register(descriptor, select.POLLIN)
    while last_chunks is None or (last_chunks > 0 and _is_ready(0)):
        waiting.poll()
        data = os.read(0, _CHUNK) if _is_ready(0) else None
        # A secret is sent before anything can print it, so it is there by now.
        while last_chunks is None and _is_ready(orders):
            more = os.read(orders, _CHUNK)
            *lines, unread = (unread + more).split(b"\n")
            sieve.secrets += [bytes.fromhex(line.decode()) for line in lines if line]
            sieve.secrets.sort(key=len, reverse=True)
            if not more or b"" in lines:
                last_chunks = _PIPE_CHUNKS + 1
        if data == b"":
            break
        sieve.write(data or b"", hold_back=True)
        last_chunks = last_chunks and last_chunks - 1
    sieve.write(b"", hold_back=False)


if __name__ == "__main__":
    main(int(sys.argv[1]))
