"""The share of the processors that Linux's control groups allow, as in a container."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

#: The files that hold the time allowed and its period, in versions 2 and 1.
_FILES = {"": ("cpu.max",), "cpu": ("cpu.cfs_quota_us", "cpu.cfs_period_us")}


def cores(root: Path = Path("/")) -> int | None:
    """The least quota of this process's group and of those above it, rounded up."""
    found = []
    for files in _candidates(root):
        with contextlib.suppress(OSError, ValueError):  # No limit is "max" or -1.
            allowed, period = map(int, " ".join(file.read_text() for file in files).split())
            found += [math.ceil(allowed / period)] if allowed > 0 else []
    return min(found, default=None)


def _candidates(root: Path) -> Iterator[list[Path]]:
    try:
        groups = (root / "proc/self/cgroup").read_text(errors="surrogateescape").splitlines()
    except OSError:
        return
    for _, controllers, path in (line.split(":", 2) for line in groups):
        for controller in _FILES.keys() & controllers.split(","):
            # A container often has its own group mounted at the top, under the host's name for it.
            group = Path(path.lstrip("/"))
            for each in (group, *group.parents):
                folder = root / "sys/fs/cgroup" / controller / each
                yield [folder / name for name in _FILES[controller]]
