"""Keeps secrets out of the log that a pod's node stores, which no Medusa process stands in front of.

It only replaces the texts that Medusa names. It runs as a program that copies its input, and so imports nothing of ours.
"""

from __future__ import annotations

import bisect
import itertools
import os
import re
import select
import sys

_MASK = b"***"
_CHUNK = 1 << 16
# No more than this can be waiting in a pipe.
_PIPE_CHUNKS = 16


def _tree(texts: list[bytes]) -> bytes:
    """Give a pattern for the longest of some sorted texts. They share their beginnings, so their number costs nothing."""
    shared = os.path.commonprefix(texts) or b""
    rests = [text[len(shared) :] for text in texts]
    branches = [_tree(list(group)) for first, group in itertools.groupby(rests, lambda rest: rest[:1]) if first]
    if not branches:
        return re.escape(shared)
    return re.escape(shared) + b"(?:" + b"|".join(branches) + (b")" if rests[0] else b")?")


class Sieve:
    def __init__(self) -> None:
        self._pending = b""
        self._texts: list[bytes] = []
        self._longest = 0
        # Each batch is over twice as large as the next, so there are few of them, and a text is seldom compiled again.
        self._batches: list[tuple[list[bytes], re.Pattern[bytes]]] = []

    def add(self, texts: list[bytes]) -> None:
        """Take texts to hide. One of several lines is left out, since Medusa names each of its lines too."""
        batch = [text for text in texts if b"\n" not in text]
        if not batch:
            return
        self._texts = sorted(self._texts + batch)
        self._longest = max(self._longest, *map(len, batch))
        while self._batches and len(self._batches[-1][0]) <= 2 * len(batch):
            batch += self._batches.pop()[0]
        self._batches.append((batch, re.compile(_tree(sorted(set(batch))))))

    def pass_on(self, data: bytes, hold_back: bool) -> bytes:
        """Give what is safe. An ending that may be the start of a secret waits for the next call."""
        data = self._pending + data
        end = self._start_of_doubt(data) if hold_back else len(data)
        parts, done = [], 0
        for start, stop in sorted(found.span() for _, pattern in self._batches for found in pattern.finditer(data)):
            if stop > end:
                end = max(min(start, end), done)
                break
            if start >= done:
                parts += [data[done:start], _MASK]
            done = max(done, stop)
        self._pending = data[end:]
        return b"".join([*parts, data[done:end]])

    def _start_of_doubt(self, data: bytes) -> int:
        for start in range(max(data.rfind(b"\n") + 1, len(data) - self._longest), len(data)):
            ending = data[start:]
            after = bisect.bisect_right(self._texts, ending)
            if after < len(self._texts) and self._texts[after].startswith(ending):
                return start
        return len(data)


def _is_ready(descriptor: int) -> bool:
    waiting = select.poll()
    waiting.register(descriptor, select.POLLIN)
    return bool(waiting.poll(0))


def _write(data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(1, rest) :]


def main(orders: int) -> None:
    """Each line of the orders has texts in hexadecimal, or is empty to say that the task has ended."""
    sieve = Sieve()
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
            sieve.add([bytes.fromhex(word.decode()) for line in lines for word in line.split()])
            if not more or b"" in lines:
                last_chunks = _PIPE_CHUNKS + 1
        if data == b"":
            break
        _write(sieve.pass_on(data or b"", hold_back=True))
        last_chunks = last_chunks and last_chunks - 1
    _write(sieve.pass_on(b"", hold_back=False))


if __name__ == "__main__":
    sys.setrecursionlimit(20_000)  # Texts may part from one another at many places.
    main(int(sys.argv[1]))
