"""A shared library and its C declarations, opened and parsed a piece at a time.

This module is on the path of ``import dynload``. Whatever costs time to import (cffi, ctypes, re,
even typing) is imported by the method that first needs it.
"""

from __future__ import annotations

import os
import sys
from _thread import RLock

from dynload.errors import LoadError, StatusError
from dynload.prototypes import WIDTHS, split
from dynload.system import IS_WINDOWS, LIB

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from dynload.binary import Binary
    from dynload.prototypes import Marks, Prototype, Prototypes
    from dynload.search import Place

# Held while opening, parsing and importing, never during a call. A fork waits for it, so the
# child inherits no lock (ours, cffi's or a module's) from a thread that it does not have.
lock = RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
    )


class Library:
    """A shared library whose routines and constants are attributes.

    Making one does no work. The library opens on first use, and each routine is parsed and
    resolved on its own first use, after which it is a plain attribute.

    Parameters
    ----------
    name : str
        Used in messages, and in the override ``DYNLOAD_<NAME>``.
    sonames : sequence of str
        File names, best first. Each also matches with more version numbers after it, and may
        hold ``*``.
    declarations : str
        C types, constants and prototypes, as for ``cffi.FFI.cdef``.
    includes : sequence of Library
        Libraries whose types and constants this one shares. They need not be installed.
    check : callable, optional
        Takes a routine's status, and raises if it means failure. `checked` applies it.

    Attributes
    ----------
    checked
        The same routines, each raising on failure and naming itself in the error.

    Examples
    --------
    >>> libm = Library("m", ["libm.so.6", "libm.dylib"], "double hypot(double x, double y);")
    >>> libm.hypot(3, 4)
    5.0
    """

    # What a subclass may know better about its library.
    _marks: Marks = WIDTHS
    _advice = "install it"
    _wheels: Sequence[str] = (f"nvidia/*/{LIB}", f"_rocm_sdk_*/{LIB}", "*.libs")
    _homes: Sequence[tuple[str, str]] = (
        ("CUDA_HOME", "/usr/local/cuda"),
        ("ROCM_PATH", "/opt/rocm"),
    )

    def __init__(
        self,
        name: str,
        sonames: Sequence[str],
        declarations: str,
        *,
        includes: Sequence[Library] = (),
        check: Callable[[Any], object] | None = None,
    ) -> None:
        self.name = name
        self.checked = Checked(self)
        self._sonames = (sonames,) if isinstance(sonames, str) else tuple(map(os.fspath, sonames))
        self._includes = tuple(includes)
        self._check = check
        self._declarations = declarations
        self._types = ""
        self._prototypes: Prototypes | None = None
        self._binary: Binary | None = None
        self._ffi: Any = None
        if not self._sonames:
            raise ValueError(f"{name} needs at least one soname")

    def available(self) -> bool:
        """Whether the library opens. A failure is not remembered: the next use searches again."""
        try:
            self._open()
        except LoadError:
            return False
        return True

    def has(self, name: str) -> bool:
        """Whether the library opens and exports the routine `name`, declared or not."""
        return self.available() and self._address(self._open(), name) is not None

    @property
    def path(self) -> str:
        """The file in use. Raises `LoadError` if there is none."""
        return self._open().path

    @property
    def found_by(self) -> str:
        """The step of the search that found `path`, such as ``"pip wheel"``."""
        return self._open().found_by

    @property
    def version(self) -> str | None:
        """The version that the library reports, else the one in its file's name, else None."""
        return os.path.basename(os.path.realpath(self.path)).partition(".so.")[2] or None

    @property
    def ffi(self) -> Any:
        """The ``cffi.FFI`` that knows this library's types."""
        return self._ffi or self._parse_types()

    def declare(self, c_text: str) -> None:
        """Add types, constants and prototypes. Each replaces an earlier one of its name.

        Examples
        --------
        >>> libm = Library("m", ["libm.so.6", "libm.dylib"], "")
        >>> libm.declare("double cbrt(double x);")
        >>> libm.cbrt(8)
        2.0
        """
        ffi = self.ffi
        with lock:
            types, prototypes = split(c_text, self._marks)
            if types:
                ffi.cdef(types, override=True)  # A later release may declare the same types.
                self._types += f"\n{types}"
            for name in prototypes:
                ffi.typeof(prototypes[name].pointer_type)  # A mistake shows here, not at a call.
            self._prototypes = self._routines() | prototypes
            for name in prototypes:
                vars(self.checked).pop(name, None)
                if callable(vars(self).get(name)):
                    delattr(self, name)

    def __getattr__(self, name: str) -> Any:
        if name.endswith("__") or "_ffi" not in vars(self):
            raise AttributeError(name)
        prototype = self._prototype(name)
        value = self._bind(prototype) if prototype else self._constant(name)
        if value is None:
            raise AttributeError(
                f"{self.name} declares no {name!r}; {self._nearest(name)}"
                f"add its prototype with {self.name}.declare()",
                name=name,  # Or Python appends a guess of its own.
            )
        return vars(self).setdefault(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._routines()})

    def __repr__(self) -> str:
        return f"<Library {self.name}: {self._binary.path if self._binary else 'not opened'}>"

    # Opening

    def _open(self) -> Binary:
        if self._binary is None:
            with lock:
                from dynload.search import find

                if self._binary is not None:
                    return self._binary
                self._binary = find(
                    self.name, self._sonames, self._places(), self._load, self._advice
                )
            # No handler can exist before logging is imported. It has a lock of its own that a
            # fork may take before ours, so it is called with ours released.
            if "logging" in sys.modules:
                import logging

                logging.getLogger("dynload").info("opened %s (%s)", self.path, self.found_by)
        return self._binary

    def _places(self) -> Iterator[Place]:
        yield from self._places_of(self._sonames)

    def _places_of(self, sonames: Sequence[str]) -> Iterator[Place]:
        from dynload import search

        yield from search.already_loaded(sonames)
        yield from self._preferred_places(sonames)
        yield from search.wheels(sonames, self._wheels)
        yield from search.conda(sonames)
        yield from search.system(sonames)
        yield from search.homes(sonames, dict(self._homes))

    def _preferred_places(self, sonames: Sequence[str]) -> Iterator[Place]:
        yield from ()

    def _load(self, file: str, found_by: str) -> Binary:
        """Open one candidate, or raise OSError to say why it will not do."""
        from dynload.binary import Binary

        binary = Binary(file, found_by)
        # Only an override can name a file that is not called what this library is called.
        names = list(self._routines()) if found_by.startswith("DYNLOAD_") else []
        if names and not any(self._address(binary, name) for name in names):
            raise OSError(f"it exports none of the routines of {self.name}")
        return binary

    def _address(self, binary: Binary, name: str) -> int | None:
        return binary.address(name)

    # Parsing

    def _routines(self) -> Prototypes:
        with lock:
            if self._prototypes is None:
                self._types, self._prototypes = split(self._declarations, self._marks)
            return self._prototypes

    def _prototype(self, name: str) -> Prototype | None:
        return self._routines().get(name)

    def _parse_types(self, preamble: str = "") -> Any:
        included = [library.ffi for library in self._includes]
        self._routines()
        with lock:
            if self._ffi is None:
                from cffi import FFI

                ffi = FFI()
                for other in included:
                    ffi.include(other)
                ffi.cdef(preamble + self._types)
                self._ffi = ffi
        return self._ffi

    def _constant(self, name: str) -> int | None:
        self._routines()
        if name in self._types:
            ffi = self.ffi
            with lock:
                # cffi serves constants from any library object, so use one that is always open.
                value = getattr(ffi.dlopen("kernel32" if IS_WINDOWS else None), name, None)
            if isinstance(value, int):
                return value
        found = (library._constant(name) for library in self._includes)
        return next((value for value in found if value is not None), None)

    def _constants(self) -> set[str]:
        """The names of those with a value written out, here and in the libraries it includes."""
        import re

        self._routines()
        own = set(map("".join, re.findall(r"(\w+) =|#define (\w+)", self._types)))
        return own.union(*(library._constants() for library in self._includes))

    def _nearest(self, name: str) -> str:
        """The start of a sentence that suggests what a misspelt name meant, or nothing."""
        if name.startswith("_"):  # Tools probe for such names all the time.
            return ""
        from difflib import get_close_matches

        known = {each.lower(): each for each in [*self._constants(), *self._routines()]}
        # LAPACK renames its complex routines, as in zheevd and zungqr.
        spellings = (name.lower().replace(*pair) for pair in [("sy", "he"), ("or", "un")])
        matches = [each for each in spellings if each in known]
        matches = matches or get_close_matches(name.lower(), known, n=1, cutoff=0.75)
        return f"did you mean {known[matches[0]]!r}? If not, " if matches else ""

    # Binding

    def _bind(self, prototype: Prototype) -> Callable[..., Any]:
        return self._pointer(prototype)

    def _pointer(self, prototype: Prototype) -> Callable[..., Any]:
        address = self._address(self._open(), prototype.name)
        if address is None:
            raise LoadError(
                f"{self.path} does not export {prototype.name}. Its other routines still work; "
                f"this one needs a newer or more complete build of {self.name}."
            )
        ffi = self.ffi
        with lock:
            routine: Callable[..., Any] = ffi.cast(prototype.pointer_type, address)
        return routine

    def _with_check(self, prototype: Prototype) -> Callable[..., Any]:
        check, name = self._check, prototype.name
        if check is None:
            raise AttributeError(f"{self.name} was made without check=, so nothing is checked")
        routine: Callable[..., Any] = getattr(self, name)
        if prototype.result == "void" or "*" in prototype.result:
            return routine  # There is no status to check.

        def checked(*arguments: Any) -> None:
            status = routine(*arguments)
            try:
                check(status)
            except StatusError as error:
                error.function = error.function or name
                raise
            except Exception as error:
                error.add_note(f"from the status of {name}")
                raise

        return checked


class Checked:
    """The routines of a library, raising on failure."""

    def __init__(self, library: Library) -> None:
        self._library = library

    def __getattr__(self, name: str) -> Any:
        if name.endswith("__") or "_library" not in vars(self):
            raise AttributeError(name)
        library = self._library
        prototype = library._prototype(name)
        value = library._with_check(prototype) if prototype else getattr(library, name)
        if prototype and value is not getattr(library, prototype.name):
            from dynload.routine import manual

            value.__name__ = value.__qualname__ = prototype.name
            value.__doc__ = manual(prototype)
        return vars(self).setdefault(name, value)

    def __dir__(self) -> list[str]:
        return sorted(self._library._routines())
