"""A helper module: a pipeline file imports from the top of its folder."""

import random


def orders_of(day: str) -> list[int]:
    """Make up the amounts of a day's orders, the same each time."""
    chance = random.Random(day)
    return [chance.randint(5, 200) for _ in range(chance.randint(5, 15))]
