"""The turns of a factorisation by strips of columns: the host's side of lookahead.cuh."""

from __future__ import annotations

from typing import NamedTuple


class Turn(NamedTuple):
    """The scalars of one launch."""

    turn: int
    panels: int
    period: int
    visits: int

    @property
    def first_panel(self) -> int:
        """No strip of this launch has missed an earlier one."""
        return max(self.turn - self.period, 0)


def turns(panels: int, strips: int, period: int) -> list[Turn]:
    """The first `panels` of the strips are factored."""
    visits = [-(-(strips - turn) // period) if turn else 1 for turn in range(panels)]
    visits += [strips - panels] * (strips > panels)
    return [Turn(turn, panels, period, each) for turn, each in enumerate(visits)]
