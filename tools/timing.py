"""The median wall time of a call, within a time budget."""

import gc
import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple


class Timing(NamedTuple):
    """`spread` is the interquartile range over the median; `result` is the last timed call's."""

    seconds: float
    repeats: int
    spread: float
    first_seconds: float
    result: Any


def measure(
    call: Callable[[], Any], budget: float, clock: Callable[[], float] = time.perf_counter
) -> Timing:
    """Time `call`, which must wait for its own work, for about `budget` seconds after warm-up.

    A fast call is repeated until the budget is spent and a slower one three times, unless even
    that would take more than five budgets.
    """
    start = clock()
    call()
    first = clock() - start
    # The first call compiles and loads. Clocks and caches need a little longer to settle.
    start = clock()
    while first < budget and clock() - start < budget / 4:
        call()

    times: list[float] = []
    spent = 0.0
    collecting = gc.isenabled()
    gc.disable()
    try:
        while not times or spent < (budget if len(times) >= 3 else 5 * budget):
            result = None  # Freeing the last result is not part of the next call.
            start = clock()
            result = call()
            times.append(clock() - start)
            spent += times[-1]
    finally:
        if collecting:
            gc.enable()
    median = statistics.median(times)
    times.sort()
    spread = (times[3 * len(times) // 4] - times[len(times) // 4]) / median
    return Timing(median, len(times), spread, first, result)
