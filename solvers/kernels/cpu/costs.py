"""How long a matrix takes on one core, which decides its path and how many threads are started.

The figures were fitted to an AVX2 Xeon at 2 GHz with OpenBLAS, and need only be right to a factor
of two. No choice of path depends on the number of threads.
"""

from __future__ import annotations

from solvers import problems
from solvers.problems import Problem, operands_of

#: The problems that are an SVD, or little more.
OF_SVD = (problems.Svd, problems.Pinv, problems.Polar, problems.NearestRotation)
#: Those that are an eigensystem, or little more.
OF_EVD = (problems.Evd, problems.Gvd, problems.Funm)
#: Those that make or apply the reflectors of a QR factorisation.
OF_QR = (problems.Qr, problems.Geqrf, problems.Orgqr, problems.Ormqr, problems.Lstsq)
#: Those whose only native kernel is in the lanes. Otherwise they run as several steps in Python.
IN_LANES_ALONE = (problems.Adjugate, problems.Pinv, problems.Polar, problems.NearestRotation)
#: What those steps add to a call.
_STEPS_SECONDS = 200e-6
#: Vector multiply-adds a second, with a group's matrices within the L2 cache and beyond it.
_LANE_RATES = 2e9, 1e9
_CACHE_BYTES = 700_000
#: Past this the lanes wait for memory, while LAPACK's one matrix is still in cache.
_MOST_GROUP_BYTES = 2_500_000
#: Replaces both limits for an SVD, which works mostly on a few rows at a time.
_SVD_BYTES = 7_000_000
#: LAPACK's multiply-adds a second in double precision. Single is 1.5 times as fast.
_LAPACK_RATE = 7e9
#: What LAPACK spends on each column in calls, which dominates its time on small matrices.
_LAPACK_COLUMN_SECONDS: dict[type, float] = {
    problems.Qr: 3e-6, problems.Geqrf: 3e-6, problems.Lstsq: 3e-6,
    problems.Solve: 0.6e-6, problems.Getrf: 0.6e-6, problems.Orgqr: 0.5e-6, problems.Ormqr: 0.5e-6,
    problems.Getrs: 0.1e-6, problems.Trsm: 0.1e-6, problems.Inv: 0.8e-6, problems.Det: 0.6e-6,
    problems.Potrf: 0.2e-6, problems.Potrs: 0.1e-6, problems.Posv: 0.3e-6,
    problems.DefiniteInv: 0.6e-6, problems.DefiniteDet: 0.2e-6, problems.Adjugate: 1e-6,
    problems.Expm: 0.2e-6,
    **dict.fromkeys(OF_SVD + OF_EVD, 8e-6),
}  # fmt: skip
#: The same two figures for our own blocked code.
_BLOCKED_RATE = 13e9
_BLOCKED_COLUMN_SECONDS: dict[type, float] = {
    problems.Solve: 0.35e-6, problems.Inv: 0.5e-6, problems.Det: 0.35e-6,
    problems.Potrf: 0.2e-6, problems.Posv: 0.25e-6, problems.DefiniteInv: 0.4e-6,
    problems.DefiniteDet: 0.2e-6, problems.Expm: 0.2e-6, problems.Evd: 6e-6, problems.Funm: 6.5e-6,
    problems.Gvd: 7.5e-6, problems.Qr: 1.5e-6, problems.Geqrf: 1.2e-6, problems.Lstsq: 1.5e-6,
    problems.Orgqr: 0.5e-6, problems.Ormqr: 0.5e-6,
}  # fmt: skip
#: Several groups are spread over the cores, which a BLAS's own threads use poorly at these sizes.
_CREDIT_FOR_THREADS = 1.5


def _vectors(problem: Problem) -> int:
    """How many singular vectors are formed on the long side."""
    if isinstance(problem, problems.Svd):
        return max(problem.u.cols if problem.u else 0, problem.vh.rows if problem.vh else 0)
    return min(problem[0].shape[1:])


def _multiply_adds(problem: Problem) -> float:
    """Roughly the real multiply-adds for one matrix, with an allowance for moving it."""
    m, n = problem[0].shape[1:]
    k, p = min(m, n), max(m, n)
    factoring = p * k * k - k**3 / 3
    match problem:
        case problems.Qr(q=q):
            count = factoring + (m * k * q.cols - k**3 / 3 if q else 0)
        case problems.Geqrf():
            count = factoring
        case problems.Orgqr(q=q):
            count = m * n * q.cols
        case problems.Ormqr(c=c):
            count = 2 * m * n * c.cols
        case problems.Getrf() | problems.Det():
            count = factoring / 2
        case problems.Inv() | problems.Adjugate():
            count = n**3
        case problems.Potrf() | problems.DefiniteDet():
            count = n**3 / 6
        case problems.Posv(b=b):
            count = n**3 / 6 + n * n * b.cols
        case problems.DefiniteInv():
            count = n**3 / 2
        case problems.Solve(b=b):
            count = factoring / 2 + n * n * b.cols
        case problems.Getrs(b=b) | problems.Trsm(b=b) | problems.Potrs(b=b):
            count = n * n * b.cols
        case problems.Evd(v=v):
            count = (6 if v else 1) * n**3 + 80 * n * n
        case problems.Gvd(v=v):
            count = (7 if v else 2) * n**3 + 90 * n * n
        case problems.Funm():
            count = 6.5 * n**3 + 80 * n * n
        case problems.Expm():
            count = 8 * n**3 + 30 * n * n
        case problems.Lstsq(b=b, singular_values=values):
            count = factoring + k**3 / 6 + 2 * m * n * b.cols
            count += 4 * k**3 / 3 + 100 * k * k if values else 0
        case _ if isinstance(problem, OF_SVD):
            width = _vectors(problem)
            count = (p > k) * (factoring + 2 * p * k * width) + 4 * k**3 / 3 + 130 * k * k
            count += 8 * k**3 if width else 0
        case _:
            raise TypeError(f"there is no native kernel for {type(problem).__name__}")
    elements = sum(each.rows * each.cols for each in operands_of(problem) if each)
    return (count + 8 * elements) * (4 if problem[0].dtype.kind == "c" else 1)


def scratch_shape(problem: Problem) -> tuple[int, int, int]:
    """The long and the short side of what is factored or formed, and the right-hand sides."""
    m, n = problem[0].shape[1:]
    if isinstance(problem, problems.Qr):
        n = max(n, problem.r.rows)
    elif isinstance(problem, problems.Orgqr):
        n = problem.q.cols
    sides = problem.c if isinstance(problem, problems.Ormqr) else getattr(problem, "b", None)
    return max(m, n), min(m, n), sides.cols if sides else 0


def _group_bytes(problem: Problem, lanes: int) -> int:
    long, short, sides = scratch_shape(problem)
    is_inverse = isinstance(problem, problems.Inv | problems.DefiniteInv | problems.Adjugate)
    sides = short if is_inverse else min(sides, 16)
    if isinstance(problem, problems.Expm):
        sides = 4 * short
    if isinstance(problem, OF_SVD):
        sides = _vectors(problem) + (problem.p.cols if isinstance(problem, problems.Polar) else 0)
    return long * (short + sides) * lanes * problem[0].dtype.itemsize


def _room(problem: Problem) -> tuple[int, int]:
    """The bytes of a group up to which the lanes have their full rate, and are worth using."""
    return (_SVD_BYTES,) * 2 if isinstance(problem, OF_SVD) else (_CACHE_BYTES, _MOST_GROUP_BYTES)


def group_seconds(problem: Problem, lanes: int) -> float:
    return _multiply_adds(problem) / _LANE_RATES[_group_bytes(problem, lanes) > _room(problem)[0]]


def matrix_seconds(problem: Problem, is_blocked: bool) -> float:
    """The time for one matrix in our own blocked code, or else in LAPACK."""
    by_column = (_BLOCKED_COLUMN_SECONDS if is_blocked else _LAPACK_COLUMN_SECONDS)[type(problem)]
    rate = _BLOCKED_RATE if is_blocked else _LAPACK_RATE
    rate *= 1.5 if problem[0].dtype.char in "fF" else 1
    return 2e-6 + by_column * min(problem[0].shape[1:]) + _multiply_adds(problem) / rate


def has_blocked(problem: Problem) -> bool:
    """Whether our own blocked code has a kernel for it."""
    return problem[0].dtype.kind != "c" and type(problem) in _BLOCKED_COLUMN_SECONDS


def _suits_blocked_qr(problem: Problem) -> bool:
    """Each matrix has one thread, and LAPACK on 16 cores catches up at about these limits."""
    count, m, n = problem[0].shape
    sides = scratch_shape(problem)[2]
    if isinstance(problem, problems.Lstsq):
        if sides > 64:  # They go through R one at a time.
            return False
    elif max(n, sides) > 2 * m and (m < 64 or count < 4):
        return False  # A wide product suits the BLAS's threads, and few rows do not fill our tiles.
    return _multiply_adds(problem) <= 4e7 * min(count, 8) ** 3


def suits_blocked(problem: Problem) -> bool:
    """Whether our own blocked code serves it, and beats LAPACK with its threads."""
    count, n, _ = problem[0].shape
    if not has_blocked(problem):
        return False
    if isinstance(problem, OF_EVD):
        # Its reduction is not blocked and has one thread, so LAPACK wins on a few large matrices.
        return n <= (1024 if count >= 4 else 512)
    if isinstance(problem, OF_QR):
        return _suits_blocked_qr(problem)
    if isinstance(problem, problems.Expm):  # Each matrix has one thread.
        return n <= (512 if count >= 2 else 96)
    # Right-hand sides go one at a time, and the product has blocks for one level of cache.
    return n <= 1536 and scratch_shape(problem)[2] <= 8


def suits_lanes(problem: Problem, lanes: int, is_blocked: bool) -> bool:
    """Whether the lanes beat one matrix at a time. A partly filled group costs the full time."""
    if _group_bytes(problem, lanes) > _room(problem)[1]:
        return False
    count = problem[0].batch
    # The blocked QR is slower on narrow matrices than its figures say, and the lanes beat it on a
    # batch about wherever they beat LAPACK.
    is_blocked = is_blocked and (count == 1 or not isinstance(problem, OF_QR))
    groups = -(-count // lanes)
    credit = _CREDIT_FOR_THREADS if groups > 1 and not is_blocked else 1
    one_by_one = count * matrix_seconds(problem, is_blocked)
    one_by_one += _STEPS_SECONDS if isinstance(problem, IN_LANES_ALONE) else 0
    return groups * group_seconds(problem, lanes) <= credit * one_by_one
