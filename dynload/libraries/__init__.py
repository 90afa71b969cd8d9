"""One module for each library: its names, its declarations and its quirks."""

from __future__ import annotations

from dynload.library import lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType


def module_of(name: str) -> ModuleType:
    """Import a library's module, which is put off so that nobody pays for another's vendor."""
    with lock:
        from importlib import import_module

        return import_module(f"{__name__}.{name}")
