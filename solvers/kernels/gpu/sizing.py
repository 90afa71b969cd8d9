"""The arithmetic by which planners size a block."""

from __future__ import annotations

#: The registers of one multiprocessor.
REGISTER_FILE = 65536


def resident_blocks(threads: int, registers: int) -> int:
    """How many blocks fit the register file. As a launch bound, it caps a thread's registers."""
    return max(REGISTER_FILE // (threads * registers), 1)


def round_up(n: int, multiple: int) -> int:
    return -(-n // multiple) * multiple


def odd_multiple(least: int, unit: int) -> int:
    """Workspaces of this size put the groups of a wave, each `unit` wide, on different banks."""
    return (-(-least // unit) | 1) * unit


def power_of_two(least: int) -> int:
    """The first that is not less."""
    return 1 << max(least - 1, 0).bit_length()
