"""The arithmetic by which planners size a block."""

from __future__ import annotations

from solvers.runtime import Limits

#: The registers of one multiprocessor.
REGISTER_FILE = 65536
#: The share of an H100's multiprocessors that clusters of 1 to 8 blocks can use, by its driver.
_USABLE = (1, 1, 0.89, 0.91, 0.84, 0.78, 0.8, 0.91)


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


def clusters(limits: Limits, blocks: int) -> int:
    """How many of that size run at once, with a multiprocessor for each block.

    A cluster stays within one part of the device, so the large ones leave some idle.
    """
    return int(limits.multiprocessors * _USABLE[blocks - 1]) // blocks


def largest_cluster(limits: Limits, count: int, most: int) -> int:
    """The most blocks that each of `count` jobs can have, while all run at once."""
    sizes = (size for size in (8, 4, 2) if size <= min(most, limits.cluster))
    return next((size for size in sizes if count <= clusters(limits, size)), 1)


def split(pieces: int, count: int, enough: int) -> tuple[int, int]:
    """Share out the pieces of each of `count` matrices among just `enough` jobs to fill a device.

    It gives the pieces of one job, and the jobs of one matrix.
    """
    each = -(-pieces // min(-(-enough // count), pieces))
    return each, -(-pieces // each)
