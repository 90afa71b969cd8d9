"""The turns of a factorisation by strips of columns: the host's side of lookahead.cuh."""

from __future__ import annotations

from typing import NamedTuple

#: A round of jobs counts as full from this share of the slots.
_FULL = 0.85
#: A strip may miss as many panels as it can meet while another is factored. On a busy device,
#: fewer keep the panels in the cache.
_LONGEST_PERIOD, _BUSY_PERIOD = 6, 4


class Turn(NamedTuple):
    """The scalars of one launch."""

    turn: int
    panels: int
    period: int
    lead: int
    visits: int

    @property
    def first_panel(self) -> int:
        """No strip of this launch has missed an earlier one."""
        return max(self.turn - self.period, 0)


def schedule(count: int, slots: int, strips: int, can_look_left: bool) -> tuple[int, int]:
    """The period and the lead, where the device has `slots` for so many jobs at once.

    Looking left writes each strip once, but has only one job for each matrix.
    """
    if can_look_left and count >= _FULL * slots * -(-count // slots):
        return strips, 0
    period = min(-(-2 * count * strips // (3 * slots)), _LONGEST_PERIOD)
    return (period, 1) if count < slots and period > 1 else (min(period, _BUSY_PERIOD), 0)


def turns(panels: int, strips: int, period: int, lead: int) -> list[Turn]:
    """The first `panels` of the strips are factored."""
    visits = [1, *(lead - (turn + lead - strips) // period for turn in range(1, panels))]
    visits += [strips - panels] * (strips > panels)
    return [Turn(turn, panels, period, lead, each) for turn, each in enumerate(visits)]
