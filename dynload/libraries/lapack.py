"""LAPACK and the BLAS under it, whatever the build calls its symbols and its integers."""

from __future__ import annotations

from dynload.info import check_info
from dynload.library import Library, lock
from dynload.prototypes import Prototype

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from dynload.binary import Binary
    from dynload.search import Place

DECLARATIONS = """
void ilaver(lapack_int *major, lapack_int *minor, lapack_int *patch);

/* BLAS */
void <t>gemm(const char *transa, const char *transb, const lapack_int *m, const lapack_int *n,
    const lapack_int *k, const <T> *alpha, const <T> *a, const lapack_int *lda, const <T> *b,
    const lapack_int *ldb, const <T> *beta, <T> *c, const lapack_int *ldc);
void <t>trsm(const char *side, const char *uplo, const char *transa, const char *diag,
    const lapack_int *m, const lapack_int *n, const <T> *alpha, const <T> *a,
    const lapack_int *lda, <T> *b, const lapack_int *ldb);

/* QR */
void <t>geqrf(const lapack_int *m, const lapack_int *n, <T> *a, const lapack_int *lda, <T> *tau,
    <T> *work, const lapack_int *lwork, lapack_int *info);
void <t>geqp3(const lapack_int *m, const lapack_int *n, <T> *a, const lapack_int *lda,
    lapack_int *jpvt, <T> *tau, <T> *work, const lapack_int *lwork, {|<R> *rwork,}
    lapack_int *info);
void <t>{orgqr|ungqr}(const lapack_int *m, const lapack_int *n, const lapack_int *k, <T> *a,
    const lapack_int *lda, const <T> *tau, <T> *work, const lapack_int *lwork, lapack_int *info);
void <t>{ormqr|unmqr}(const char *side, const char *trans, const lapack_int *m,
    const lapack_int *n, const lapack_int *k, const <T> *a, const lapack_int *lda, const <T> *tau,
    <T> *c, const lapack_int *ldc, <T> *work, const lapack_int *lwork, lapack_int *info);

/* LU, Cholesky and triangular systems */
void <t>getrf(const lapack_int *m, const lapack_int *n, <T> *a, const lapack_int *lda,
    lapack_int *ipiv, lapack_int *info);
void <t>getrs(const char *trans, const lapack_int *n, const lapack_int *nrhs, const <T> *a,
    const lapack_int *lda, const lapack_int *ipiv, <T> *b, const lapack_int *ldb,
    lapack_int *info);
void <t>gesv(const lapack_int *n, const lapack_int *nrhs, <T> *a, const lapack_int *lda,
    lapack_int *ipiv, <T> *b, const lapack_int *ldb, lapack_int *info);
void <t>potrf(const char *uplo, const lapack_int *n, <T> *a, const lapack_int *lda,
    lapack_int *info);
void <t>potrs(const char *uplo, const lapack_int *n, const lapack_int *nrhs, const <T> *a,
    const lapack_int *lda, <T> *b, const lapack_int *ldb, lapack_int *info);
void <t>trtrs(const char *uplo, const char *trans, const char *diag, const lapack_int *n,
    const lapack_int *nrhs, const <T> *a, const lapack_int *lda, <T> *b, const lapack_int *ldb,
    lapack_int *info);
void <t>trtri(const char *uplo, const char *diag, const lapack_int *n, <T> *a,
    const lapack_int *lda, lapack_int *info);

/* Least squares */
void <t>gels(const char *trans, const lapack_int *m, const lapack_int *n, const lapack_int *nrhs,
    <T> *a, const lapack_int *lda, <T> *b, const lapack_int *ldb, <T> *work,
    const lapack_int *lwork, lapack_int *info);
void <t>gelsy(const lapack_int *m, const lapack_int *n, const lapack_int *nrhs, <T> *a,
    const lapack_int *lda, <T> *b, const lapack_int *ldb, lapack_int *jpvt, const <R> *rcond,
    lapack_int *rank, <T> *work, const lapack_int *lwork, {|<R> *rwork,} lapack_int *info);
void <t>gelsd(const lapack_int *m, const lapack_int *n, const lapack_int *nrhs, <T> *a,
    const lapack_int *lda, <T> *b, const lapack_int *ldb, <R> *s, const <R> *rcond,
    lapack_int *rank, <T> *work, const lapack_int *lwork, {|<R> *rwork,} lapack_int *iwork,
    lapack_int *info);
void <t>gelss(const lapack_int *m, const lapack_int *n, const lapack_int *nrhs, <T> *a,
    const lapack_int *lda, <T> *b, const lapack_int *ldb, <R> *s, const <R> *rcond,
    lapack_int *rank, <T> *work, const lapack_int *lwork, {|<R> *rwork,} lapack_int *info);

/* Eigenvalues */
void <t>{syev|heev}(const char *jobz, const char *uplo, const lapack_int *n, <T> *a,
    const lapack_int *lda, <R> *w, <T> *work, const lapack_int *lwork, {|<R> *rwork,}
    lapack_int *info);
void <t>{syevd|heevd}(const char *jobz, const char *uplo, const lapack_int *n, <T> *a,
    const lapack_int *lda, <R> *w, <T> *work, const lapack_int *lwork,
    {|<R> *rwork, const lapack_int *lrwork,} lapack_int *iwork, const lapack_int *liwork,
    lapack_int *info);
void <t>geev(const char *jobvl, const char *jobvr, const lapack_int *n, <T> *a,
    const lapack_int *lda, {<T> *wr, <T> *wi|<T> *w}, <T> *vl, const lapack_int *ldvl, <T> *vr,
    const lapack_int *ldvr, <T> *work, const lapack_int *lwork, {|<R> *rwork,} lapack_int *info);

/* Singular values */
void <t>gesvd(const char *jobu, const char *jobvt, const lapack_int *m, const lapack_int *n,
    <T> *a, const lapack_int *lda, <R> *s, <T> *u, const lapack_int *ldu, <T> *vt,
    const lapack_int *ldvt, <T> *work, const lapack_int *lwork, {|<R> *rwork,} lapack_int *info);
void <t>gesdd(const char *jobz, const lapack_int *m, const lapack_int *n, <T> *a,
    const lapack_int *lda, <R> *s, <T> *u, const lapack_int *ldu, <T> *vt, const lapack_int *ldvt,
    <T> *work, const lapack_int *lwork, {|<R> *rwork,} lapack_int *iwork, lapack_int *info);
void <t>gesvj(const char *joba, const char *jobu, const char *jobv, const lapack_int *m,
    const lapack_int *n, <T> *a, const lapack_int *lda, <R> *sva, const lapack_int *mv, <T> *v,
    const lapack_int *ldv, <T> *work, const lapack_int *lwork,
    {|<R> *rwork, const lapack_int *lrwork,} lapack_int *info);
"""

# Tuned builds come first: a plain liblapack is often the slow reference one.
SONAMES = (
    "libscipy_openblas*",
    "libmkl_rt.so",
    "libopenblas.so.0",
    "libopenblas64*.so.0",
    "libflexiblas.so",
    "liblapack.so.3",
    "liblapack64.so.3",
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

    _precisions = ("sdcz", "float _Complex", "double _Complex")
    _advice = "install NumPy's wheel (pip install numpy) or OpenBLAS"
    _wheels = ("numpy.libs", "scipy.libs", "scipy_openblas*/lib")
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
        # is private, so what it gives is probed like any other file.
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
        complete = self._with_lengths(prototype)
        routine = super()._bind(complete)
        lengths = (1,) * (complete.parameters.count(",") - prototype.parameters.count(","))
        return (lambda *arguments: routine(*arguments + lengths)) if lengths else routine

    def _with_check(self, prototype: Prototype) -> Callable[..., Any]:
        """LAPACK's status is its argument ``info``, which the BLAS does not have."""
        routine: Callable[..., Any] = getattr(self, prototype.name)
        names = [text.rpartition("*")[2].strip() for text in prototype.parameters.split(",")]
        if "info" not in names:
            return routine
        position, cast = names.index("info"), self.ffi.cast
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
