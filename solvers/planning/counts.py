"""Plans for a new count of matrices, made from those for other counts.

Planning takes several times as long as a small call, and many programs never repeat a count. So
counts fall into octaves, such as 513 to 1024. If both ends of one take the same single kernel in
the same way, so does every count between them. A planner must therefore not leave a choice, as the
count grows, and return to it within an octave.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

from solvers.layout import Layout
from solvers.problems import Plan, Problem, with_count

_KEPT_OCTAVES = 4096

#: The plan for any problem in an octave.
Resize = Callable[[Problem], Plan]


class Octaves:
    """A plan takes part by a method `between(low, high, other)`.

    That gets its own count and that of the `other` plan, and returns a `Resize` or None.
    """

    def __init__(self, plan: Callable[[Problem], Plan | None]) -> None:
        self._plan = plan
        #: True stands for an octave that has been met once, which is not yet worth two more plans.
        self._known: dict[Hashable, Resize | bool] = {}

    def plan(self, problem: Problem) -> Plan | None:
        bits = (problem[0].shape[0] - 1).bit_length()
        if bits < 2:
            return None
        fields = [(x[0], x[1][1:], x[2]) if type(x) is Layout else x for x in problem]
        key = type(problem), bits, *fields
        resize = self._known.get(key)
        if resize is None:
            if len(self._known) >= _KEPT_OCTAVES:
                self._known.clear()
            self._known[key] = True
            return None
        if resize is True:
            # The ends may pose problems of their own in this octave.
            self._known[key] = False
            resize = self._known[key] = self._between(problem, (1 << bits - 1) + 1, 1 << bits)
        return resize(problem) if callable(resize) else None

    def _between(self, problem: Problem, low: int, high: int) -> Resize | bool:
        try:
            first = self._plan(with_count(problem, low))
            between: Any = getattr(first, "between", None)
            last = between and self._plan(with_count(problem, high))
        except ValueError:  # An end is a size that the device refuses.
            return False
        return (between and type(last) is type(first) and between(low, high, last)) or False
