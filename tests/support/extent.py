"""How much the tests try: a seeded part by default, and all of it with TOOLWIRE_FULL_TESTS=1."""

import os
import random

_IS_FULL = os.environ.get("TOOLWIRE_FULL_TESTS") == "1"


def by_extent(*, quick, full):
    return full if _IS_FULL else quick


def some(items, count, seed=0):
    """`count` of the items, in their order and the same for the same seed. In a full run, all."""
    items = list(items)
    if _IS_FULL or len(items) <= count:
        return items
    chosen = random.Random(seed).sample(range(len(items)), count)
    return [items[index] for index in sorted(chosen)]
