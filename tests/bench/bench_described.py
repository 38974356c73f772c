"""Naming one changed key among the million of a Redis server, through its description."""

import time

from harness.redis import Redis
from measure import Row, best, debugger

MILLION = 1_000_000
BLOCKS_PER_KEY = 3  # the entry, the key, and the object with its string


def measure(keys, repeats):
    """The seconds that the quickest way to fill the server takes, and the Cost of the diff."""
    with debugger() as dbg, Redis(dbg) as redis:
        start = time.perf_counter()
        redis.ask("DEBUG", "POPULATE", keys)
        fill = time.perf_counter() - start
        dbg.save("filled")
        redis.ask("SET", "key:7", "a value that needs a new block")
        dbg.save("changed")
        naming = best(dbg, "memdiff filled changed", repeats)
        assert 'dict["key:7"]' in naming.output, naming.output
        return fill, naming


def bench_redis():
    fill, naming = measure(MILLION, 3)
    yield Row("Redis, one of 1M keys changed", naming.seconds, fill, "DEBUG POPULATE", at_most=3)
    yield Row("Its memory for each block", naming.peak_memory / (BLOCKS_PER_KEY * MILLION), 128,
              "the limit", at_most=1, unit="bytes")
    _, ten = measure(10 * MILLION, 1)
    yield Row("The same with 10M keys, CPU time", ten.cpu_seconds, naming.cpu_seconds, "1M keys",
              at_most=13)
