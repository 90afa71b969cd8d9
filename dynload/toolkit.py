"""A library that is one part of a GPU vendor's toolkit, and must match the other parts."""

from __future__ import annotations

import os

from dynload.errors import LoadError, StatusError
from dynload.library import Library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from dynload.binary import Binary
    from dynload.prototypes import Prototype
    from dynload.search import Place


class ToolkitLibrary(Library):
    """Opens after the library that it is built on, and from the same install."""

    _toolkit: Sequence[str] = ()  # The names of all the parts that we bind.
    _base: Library | None = None  # The part that this one is built on.
    _needs: Sequence[str] = ()  # Its other dependencies, in the order in which they load.

    @property
    def version(self) -> str | None:
        self._open()
        try:
            return self._ask_version() or super().version
        except (LoadError, StatusError):
            return super().version

    def _ask_version(self) -> str | None:
        return None

    def _bind(self, prototype: Prototype) -> Callable[..., Any]:
        from dynload.routine import Routine

        return Routine(prototype, self.ffi, self._pointer(prototype))

    def _open(self) -> Binary:
        if self._binary is None and self._base is not None:
            try:
                self._base._open()
            except LoadError:
                from dynload.search import override

                # A missing base shows in our own search's report. A wrong override would not:
                # the loader would go round it, to whichever copy this library is linked to.
                if override(self._base.name):
                    raise
        return super()._open()

    def _preferred_places(self, sonames: Sequence[str]) -> Iterator[Place]:
        from dynload import search

        anchors = {}
        if self._base is not None and self._base._binary is not None:
            anchors[self._base.name] = self._base.path
        for name in self._toolkit:
            if setting := search.override(name):
                anchors.setdefault(name, setting)
        for name, path in anchors.items():
            folders = search.beside(path, sonames[0])
            yield search.in_folders(f"beside {name}", folders, sonames)

    def _load(self, file: str, found_by: str) -> Binary:
        if os.path.isfile(file) and os.path.isabs(file):
            self._load_needs(file)
        binary = super()._load(file, found_by)
        if self._base is not None and self._base._binary is not None:
            self._require_linked_to(self._base, binary)
        return binary

    def _load_needs(self, file: str) -> None:
        """Load the dependencies that came with `file`.

        Left to itself the loader would miss them in a wheel without a run path, and would prefer
        those of another release on LD_LIBRARY_PATH.
        """
        from contextlib import suppress

        from dynload import search
        from dynload.binary import Binary, is_loaded

        for soname in self._needs:
            for path in search.in_folders("", search.beside(file, soname), [soname]).files[:1]:
                if not is_loaded(os.path.basename(path)):
                    with suppress(OSError):  # If it matters, opening `file` says so.
                        Binary(path, "")

    @staticmethod
    def _require_linked_to(base: Library, binary: Binary) -> None:
        """Refuse a file that is linked to another copy of `base`: handles would not carry over."""
        for name in base._routines():
            ours, theirs = base._address(base._open(), name), base._address(binary, name)
            if ours and theirs:
                if ours != theirs:
                    raise OSError(f"it is linked to another {base.name} than {base.path}")
                return
