"""Plans in which each thread copies and solves one matrix at a time: by LAPACK or our own code."""

from __future__ import annotations

import functools

from dynload import lapack
from dynload.libraries.lapack import routine_address
from solvers import problems
from solvers.kernels.cpu import costs, launch, threads
from solvers.kernels.cpu.library import Native
from solvers.layout import LETTERS, DType, real_dtype
from solvers.problems import Problem

#: In these LAPACK divides by a diagonal, so a matrix with an extreme pivot needs the fallback.
_DIVIDING = (
    problems.Getrf, problems.Getrs, problems.Solve, problems.Trsm, problems.Lstsq, problems.Inv,
    problems.Det, problems.Potrs,
)  # fmt: skip
_STEPS: dict[type, str] = {
    problems.Qr: "geqrf and orgqr",
    problems.Solve: "getrf and getrs",
    problems.Inv: "getrf and trsm",
    problems.Det: "getrf",
    problems.Posv: "potrf and potrs",
    problems.DefiniteInv: "potrf and potri",
    problems.DefiniteDet: "potrf",
    problems.Evd: "syevd",
    problems.Gvd: "potrf, trsm and syevd",
    problems.Funm: "syevd and a product",
    problems.Expm: "scaling and squaring",
    problems.Svd: "gesdd",
    problems.Lstsq: "geqrf, ormqr and trsm",
}
#: The scratch that a kernel takes beyond one copy of its matrix.
_FURTHER_SQUARES: dict[type, int] = {
    problems.Evd: 4, problems.Lstsq: 2, problems.Inv: 1, problems.DefiniteInv: 1,
    problems.Svd: 16, problems.Gvd: 3, problems.Funm: 5, problems.Expm: 5,
}  # fmt: skip
#: The most right-hand sides that native/lapack/matrix.h copies at once.
_PANEL = 1024
#: The buffer of our own matrix product.
_PACKING_BYTES = 300_000
#: The panels of a factorisation have one thread, so more than this gain nothing.
_MOST_ON_ONE_MATRIX = 8
#: This is for all threads together. It also keeps every length within 32-bit integers.
_SCRATCH_BYTES = 240_000_000
#: From this many terms on, the sums in LAPACK's own QR lose digits of single precision.
_LONG_SUM = 1_000_000


@functools.cache
def _addresses(native: Native, dtype: DType) -> list[int] | None:
    """The routines of interface.h, or None if this LAPACK lacks one."""
    own, real = LETTERS[dtype], LETTERS[real_dtype(dtype)]
    routines, exports = native.ffi.typeof("enum Routine").elements, native.exports
    names = [
        (own if i < exports.STEDC else real) + routines[i].lower()
        for i in range(exports.ROUTINE_COUNT)
    ]
    if dtype.kind == "c":
        names = [name.replace("sytrd", "hetrd") for name in names]
    found = [routine_address(name) or 0 for name in names]
    return found if all(found) else None


def _scratch_bytes(problem: Problem) -> int:
    """A bound on one thread's: copies of the operands, LAPACK's workspace, and thin panels."""
    long, short, sides = costs.scratch_shape(problem)
    sides = min(sides, _PANEL)
    squares = _FURTHER_SQUARES.get(type(problem), 0) * short * (short + sides)
    panels = min(short, 64) * (3 * long + short + 2 * sides)
    elements = (long + 32) * (short + sides) + squares + panels
    return elements * problem[0].dtype.itemsize + _PACKING_BYTES


def _needs_pairwise_sums(problem: Problem) -> bool:
    """Whether accuracy is worth one thread's scratch of any size that 32-bit integers can index."""
    a = problem[0]
    if a.dtype.char not in "fF" or isinstance(problem, problems.Getrf):
        return False
    terms = max(a.rows, a.cols) if isinstance(problem, problems.Lstsq) else a.rows
    return terms >= _LONG_SUM and _scratch_bytes(problem) < 2**31 * a.dtype.itemsize


def plan(native: Native, problem: Problem, family: str = "lapack") -> launch.Launch | None:
    """None leaves the problem to the general path, which works in place."""
    a = problem[0]
    room = _SCRATCH_BYTES // _scratch_bytes(problem) or int(_needs_pairwise_sums(problem))
    if not room or (isinstance(problem, costs.OF_EVD) and a.rows == 1) or not lapack.available():
        return None
    # Otherwise the general path starts with our QR, whose long sums are pairwise.
    if isinstance(problem, problems.Svd) and max(a.shape[1:]) > 2 * min(a.shape[1:]):
        return None
    addresses = _addresses(native, a.dtype)
    if addresses is None:
        return None
    steps = _STEPS.get(type(problem), type(problem).__name__.lower())
    is_blocked = family != "lapack"
    way = f"by our own blocked code ({family})" if is_blocked else "in a native loop over LAPACK"
    has_one_thread = isinstance(problem, (*costs.OF_EVD, *costs.OF_QR, problems.Expm))
    may_fall_back = problems.Lstsq if is_blocked else (*_DIVIDING, problems.Svd)
    allowed = threads.allowed if is_blocked else threads.allowed_in_lapack
    result = launch.Launch(
        native,
        family,
        problem,
        f"{steps} {way}",
        group=1,
        seconds=costs.matrix_seconds(problem, is_blocked),
        threads=lambda: min(allowed(), room),
        per_matrix=_MOST_ON_ONE_MATRIX if is_blocked and not has_one_thread else 1,
        has_fallback=isinstance(problem, may_fall_back),
    )
    result.task.routines = addresses
    result.task.has_wide_integers = lapack.int_type == "int64_t"
    result.task.lapack_callers = threads.allowed_in_lapack() if is_blocked else 0
    return result
