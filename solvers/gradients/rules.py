"""Each operation's pair of formulas, for a framework to hook into its own differentiation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from solvers.gradients import eigen, householder, least_squares, lu
from solvers.gradients.algebra import Options, Value

Formula = Callable[..., list[Value]]


class Rule(NamedTuple):
    tangent: Formula
    cotangent: Formula
    #: The positions in `Point.values` that they read. Nothing else need be kept for them.
    reads: Sequence[int]


_SYSTEM = Rule(lu.solve_tangent, lu.solve_cotangent, (0, 2))
_RULES = {
    "qr": Rule(householder.qr_tangent, householder.qr_cotangent, (1, 2)),
    "eigh": Rule(eigen.eigh_tangent, eigen.eigh_cotangent, (1, 2)),
    "eigvalsh": Rule(eigen.eigh_tangent, eigen.eigh_cotangent, (0,)),
    "solve": _SYSTEM,
    "solve_triangular": _SYSTEM,
    "lstsq": Rule(least_squares.lstsq_tangent, least_squares.lstsq_cotangent, (0, 1, 2, 5)),
    "product": Rule(lu.product_tangent, lu.product_cotangent, (0, 1)),
    "pinv": Rule(least_squares.pinv_tangent, least_squares.pinv_cotangent, (0, 1, 2)),
}


def rule_for(name: str, options: Options) -> Rule:
    """An operation without a derivative gets formulas that say so."""
    if name == "qr" and options[0] == "r":
        return _RULES[name]._replace(reads=(0,))
    if name in _RULES:
        return _RULES[name]

    def refuse(*arguments: object) -> list[Value]:
        raise NotImplementedError(
            f"{name} has no derivative. These have: qr, eigh, eigvalsh, solve, solve_triangular "
            "and lstsq"
        )

    return Rule(refuse, refuse, ())
