"""The two ways a call can fail: the library is not there, or it says no."""

from __future__ import annotations


class LoadError(OSError):
    """A library, or one routine of it, could not be loaded.

    The message lists every place tried, the loader's own reason for each file that it refused,
    and what to install.

    Examples
    --------
    >>> from dynload import Library
    >>> try:
    ...     Library("absent", ["libabsent.so.1"], "").path
    ... except LoadError as error:
    ...     print(str(error).splitlines()[0])
    cannot load absent (libabsent.so.1). Tried:
    """

    __module__ = "dynload"  # Tracebacks and pickles use the public name.


class StatusError(RuntimeError):
    """A routine reported failure.

    Attributes
    ----------
    library : str
        The library whose status this is, such as ``"cusolver"``.
    function : str or None
        The routine that returned it, where that is known.
    code : int
        The status.
    name : str
        The vendor's name for the status.
    hint : str
        What usually causes it, or ``""``.

    Examples
    --------
    >>> from dynload import enforce
    >>> try:
    ...     enforce.cublas(3)
    ... except StatusError as error:
    ...     print(error.library, error.code, error.name)
    cublas 3 CUBLAS_STATUS_ALLOC_FAILED
    """

    __module__ = "dynload"

    def __init__(
        self, library: str, function: str | None, code: int, name: str, hint: str = ""
    ) -> None:
        super().__init__(library, function, code, name, hint)
        self.library = library
        self.function = function
        self.code = code
        self.name = name
        self.hint = hint

    def __str__(self) -> str:
        caller = self.function or f"a {self.library} call"
        summary = f"{caller} failed with {self.name} ({self.code})"
        return f"{summary}: {self.hint}" if self.hint else summary
