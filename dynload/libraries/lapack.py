"""LAPACK and the BLAS under it, whatever the build calls its symbols and its integers."""

from __future__ import annotations

from dynload.info import check_info
from dynload.library import Library, lock
from dynload.prototypes import Prototype, precisions, read_families
from dynload.system import names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from dynload.binary import Binary
    from dynload.search import Place

DECLARATIONS = read_families(
    "lapack",
    "auxiliary qr least_squares lu cholesky indefinite hermitian generalised nonsymmetric svd",
)

# Tuned builds come first: a plain liblapack is often the slow reference one.
SONAMES = names(
    "libscipy_openblas* libmkl_rt.so libopenblas.so.0 libopenblas64*.so.0 libflexiblas.so "
    "liblapack.so.3 liblapack64.so.3",
    windows="libscipy_openblas*.dll scipy_openblas*.dll mkl_rt*.dll openblas.dll libopenblas*.dll "
    "liblapack.dll",
    macos="libscipy_openblas* libmkl_rt*.dylib libopenblas*.dylib liblapack.3.dylib "
    "/System/Library/Frameworks/Accelerate.framework/Accelerate",
)

# How builds spell a routine's symbol. Where one has both, the 64-bit interface comes first.
SPELLINGS = (
    "scipy_{}_64_",
    "scipy_{}_",
    "{}_64_",
    "{}_64",
    "{}$NEWLAPACK$ILP64",
    "{}$NEWLAPACK",
    "{}_",
    "{}",
)


class Lapack(Library):
    """LAPACK by its Fortran interface: every argument is a pointer."""

    _marks = precisions(
        "sdcz", "float _Complex", "double _Complex", more={"<tsy>": "ssy dsy csy zsy che zhe"}
    )
    _advice = "install NumPy's wheel (pip install numpy) or OpenBLAS"
    _wheels = ("numpy.libs", "scipy.libs", "numpy/.dylibs", "scipy/.dylibs", "scipy_openblas*/lib")
    _homes = ()

    # Learnt from the file as it is loaded.
    _spelling = _int_type = _version = ""

    @property
    def int_type(self) -> str:
        """The C type of this build's integers: ``"int32_t"`` or ``"int64_t"``."""
        self._open()
        return self._int_type

    @property
    def version(self) -> str:
        """The release of LAPACK that this build implements."""
        self._open()
        return self._version

    def _places(self) -> Iterator[Place]:
        from importlib import import_module

        from dynload.search import Place

        # NumPy's extension module leads to NumPy's LAPACK through its dependencies. That module
        # is private, so what it gives is probed like any other file. Windows does not look into
        # dependencies, and there the next step finds the copy that this import has loaded.
        try:
            extension = import_module("numpy.linalg._umath_linalg").__file__
        except ImportError as error:
            yield Place("NumPy", [], str(error))
        else:
            yield Place("NumPy", [extension] if extension else [], "it is built into Python")
        yield from super()._places()

    def _load(self, file: str, found_by: str) -> Binary:
        import ctypes

        from dynload.binary import Binary

        binary = Binary(file, found_by)
        for spelling in SPELLINGS:
            ilaver = binary.address(spelling.format("ilaver"))
            if ilaver and binary.address(spelling.format("dgeqrf")):
                break
        else:
            raise OSError("it is not a LAPACK: no known spelling of ilaver and dgeqrf is exported")

        # No name tells the integers' width, but a 32-bit build overwrites only half of each cell.
        cells = [(ctypes.c_int32 * 2)(-1, -1) for _ in range(3)]
        ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3)(ilaver)(*cells)
        self._int_type = "int32_t" if cells[0][1] == -1 else "int64_t"
        self._version = ".".join(str(max(cell)) for cell in cells)
        self._spelling = spelling
        if found_by == "NumPy":
            binary.path = binary.file_of(spelling.format("dgeqrf"))
        return binary

    def _address(self, binary: Binary, name: str) -> int | None:
        return binary.address(self._spelling.format(name))

    def _parse_types(self, preamble: str = "") -> Any:
        return super()._parse_types(f"{preamble}typedef {self.int_type} lapack_int;\n")

    @staticmethod
    def _with_lengths(prototype: Prototype) -> Prototype:
        """Add the length that Fortran expects, after the arguments, for each character one."""
        parameters = prototype.parameters
        words = parameters.replace("*", " ").replace(",", " ").split()
        count = 0 if "size_t" in words else words.count("char")
        return Prototype(prototype.result, prototype.name, parameters + ", size_t" * count)

    def _bind(self, prototype: Prototype) -> Callable[..., Any]:
        from dynload.routine import Routine

        complete = self._with_lengths(prototype)
        lengths = (1,) * (complete.parameters.count(",") - prototype.parameters.count(","))
        return Routine(prototype, self.ffi, self._pointer(complete), lengths)

    def _with_check(self, prototype: Prototype) -> Callable[..., Any]:
        """LAPACK's status is its argument ``info``, which the BLAS does not have."""
        routine: Callable[..., Any] = getattr(self, prototype.name)
        parameters = [text.rpartition("*")[2].strip() for text in prototype.each_parameter()]
        if "info" not in parameters:
            return routine
        position, cast = parameters.index("info"), self.ffi.cast
        with lock:
            pointer = self.ffi.typeof("lapack_int *")

        def checked(*arguments: Any) -> None:
            routine(*arguments)
            if info := cast(pointer, arguments[position])[0]:
                check_info(info, prototype.name)

        return checked


lapack = Lapack("lapack", SONAMES, DECLARATIONS)


def routine_address(name: str) -> int | None:
    """Where a routine is, declared or not, for native code that calls it."""
    return lapack._address(lapack._open(), name)


def symbol_address(symbol: str) -> int | None:
    """The same for a function of the build's own, which is not spelt as its routines are."""
    return lapack._open().address(symbol)
