"""What the programs of this folder share. Each has one planted cause, which the argument `fixed` takes away.

A program prints the truth that its recording is checked against: its steps, their median, and the time of its loop.
With the argument `wait`, it first waits for a line on its standard input.
"""

import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
IS_FIXED = "fixed" in sys.argv[1:]
if "wait" in sys.argv[1:] and not sys.stdin.readline():
    sys.exit()


def steps(items: Iterable[T], push: Callable[[str], object], pop: Callable[[], object]) -> Iterator[T]:
    """Puts the range "step" around the loop's body. A step's time is from its end back to the end of the one before."""
    ends = [time.perf_counter()]
    for item in items:
        push("step")
        yield item
        pop()
        ends.append(time.perf_counter())
    median = statistics.median(end - start for start, end in zip(ends, ends[1:], strict=False))
    # The first step loads and compiles, which both twins do.
    print(f"steps {len(ends) - 1} median_ms {median * 1e3:.4f} loop_ms {(ends[-1] - ends[1]) * 1e3:.3f}", flush=True)
