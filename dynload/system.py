"""What differs between operating systems in the names and places of libraries."""

from __future__ import annotations

import sys

IS_WINDOWS = sys.platform == "win32"
#: The folder of an install that holds its shared libraries.
LIB = "bin" if IS_WINDOWS else "lib"


def names(usual: str, *, windows: str, macos: str | None = None) -> list[str]:
    """This system's list, each given as words."""
    return {"win32": windows, "darwin": macos or usual}.get(sys.platform, usual).split()
