"""A routine that describes itself: `help` shows its prototype, and a bad call names the mistake."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from dynload.prototypes import Prototype


class Routine:
    """Calls a C function through cffi. ``ffi.cast`` turns it into a pointer or an address."""

    def __init__(
        self, prototype: Prototype, ffi: Any, pointer: Any, hidden: tuple[int, ...] = ()
    ) -> None:
        self.__name__ = prototype.name
        self.__doc__ = manual(prototype)
        self._prototype = prototype
        self._ffi = ffi
        self._pointer = pointer
        self._hidden = hidden  # Arguments that follow the caller's.

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self._pointer(*arguments + self._hidden)
        except (TypeError, OverflowError, IndexError) as error:  # cffi raises before it calls.
            raise type(error)(f"{self.__name__}{self._mistake(arguments, error)}") from None

    def __int__(self) -> int:
        return int(self._ffi.cast("uintptr_t", self._pointer))

    def __repr__(self) -> str:
        return f"<C routine {self.__name__}>"

    def _mistake(self, arguments: Sequence[object], error: Exception) -> str:
        parameters = self._prototype.each_parameter()
        if len(arguments) != len(parameters) and "..." not in parameters:
            takes = f"{len(parameters)} argument{'s' * (len(parameters) != 1)}"
            return f" takes {takes}, not {len(arguments)}: {self._prototype}"
        ctypes = self._ffi.typeof(self._pointer).args
        for index, (ctype, value) in enumerate(zip(ctypes, arguments, strict=False)):
            if not self._converts(value, ctype):
                return f", argument {index + 1} ({parameters[index]}): {error}"
        return f": {error}"

    def _converts(self, value: object, ctype: Any) -> bool:
        """cffi does not say which argument it refused, so each one is converted again."""
        if ctype.kind == "pointer" and isinstance(value, bytes) and ctype.item.kind == "void":
            return True
        try:
            # In a call, a sequence stands for a pointer to a temporary array.
            if ctype.kind == "pointer" and isinstance(value, list | tuple | bytes):
                self._ffi.new(self._ffi.getctype(ctype.item, "[]"), value)
            else:
                self._ffi.new(self._ffi.getctype(ctype, "[]"), [value])
        except (TypeError, OverflowError, IndexError, ValueError):
            return False
        return True


def manual(prototype: Prototype) -> str:
    """The prototype as `help` shows it, with a parameter on each line."""
    opening = str(prototype).partition("(")[0]
    lines = ",".join(f"\n    {each}" for each in prototype.each_parameter())
    return f"Calls this C function.\n\n{opening}({lines})"
