"""A library's module is imported on its first use, so that nobody pays for another's vendor."""

from __future__ import annotations

import sys

from dynload.library import Library, lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType


def module_of(name: str) -> ModuleType:
    with lock:
        from importlib import import_module

        return import_module(f"dynload.libraries.{name}")


def exported_names() -> list[str]:
    return sys.modules["dynload"].__all__  # type: ignore[no-any-return]


def exported(name: str) -> Library:
    if name not in exported_names():
        raise AttributeError(f"module 'dynload' has no attribute {name!r}")
    library: Library = getattr(module_of(name), name)
    setattr(sys.modules["dynload"], name, library)
    return library
