"""The sieve in front of a pod's log."""

import random

import pytest

from medusa_runtime.link.relay import Sieve

SECRETS = [b"hunter2", b"hunter2-extended", b"abab1", b"a.c", b"ter2x"]


@pytest.mark.parametrize("seed", range(50))
def test_no_division_of_the_output_uncovers_a_secret(seed):
    chance = random.Random(seed)
    sieve = Sieve()
    for secret in SECRETS:
        sieve.add([secret])
    words = chance.choices([*SECRETS, b"hun", b"ab", b"abc", b"two\n"], k=40)
    rest, shown = b" ".join(words), b""
    while rest:
        size = chance.randint(1, 12)
        shown += sieve.pass_on(rest[:size], hold_back=True)
        rest = rest[size:]
    shown += sieve.pass_on(b"", hold_back=False)
    assert shown == b" ".join(b"***" if word in SECRETS else word for word in words)


def test_many_secrets_in_a_large_log():
    sieve = Sieve()
    for number in range(2000):
        sieve.add([b"sk-%d-%d" % (number, number * 7919)])
    log = b"the task sk-1 has copied 12345 rows\n" * 100_000
    assert sieve.pass_on(log + b"sk-2-15838", hold_back=False) == log + b"***"
