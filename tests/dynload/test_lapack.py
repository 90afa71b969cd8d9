"""Every declared LAPACK routine, run on whichever build the search finds."""

import numpy as np
import pytest

from dynload import StatusError, lapack

M, N, NRHS, LWORK = 7, 5, 2, 2000
DTYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}
COMPLEX_NAMES = {"orgqr": "ungqr", "ormqr": "unmqr", "syev": "heev", "syevd": "heevd"}


class Precision:
    """Arrays of one dtype, and calls to its routines with every argument behind a void pointer."""

    def __init__(self, letter):
        self.letter = letter
        self.dtype = np.dtype(DTYPES[letter])
        self.complex = self.dtype.kind == "c"
        self.rng = np.random.default_rng(0)
        self.work = (self.zeros(LWORK), LWORK)
        self.rwork = (self.reals(LWORK),) if self.complex else ()

    def name(self, family):
        return self.letter + (COMPLEX_NAMES.get(family, family) if self.complex else family)

    def call(self, family, *arguments):
        kept = [self.integers(1) + x if isinstance(x, int) else x for x in arguments]
        pointers = [
            x if isinstance(x, bytes) else lapack.ffi.cast("void *", x.ctypes.data) for x in kept
        ]
        getattr(lapack.checked, self.name(family))(*pointers)

    def run(self, family, *arguments):
        info = self.integers(1) - 99  # It fails the check unless the routine writes it.
        self.call(family, *arguments, info)

    def random(self, *shape):
        real, imaginary = self.rng.standard_normal((2, *shape))
        return np.asfortranarray(real + 1j * imaginary if self.complex else real, self.dtype)

    def zeros(self, *shape):
        return np.zeros(shape, self.dtype, order="F")

    def reals(self, length):
        return np.zeros(length, np.finfo(self.dtype).dtype)

    def integers(self, length):
        return np.zeros(length, f"i{lapack.ffi.sizeof(lapack.int_type)}")

    def agree(self, x, y, scale=None):
        """LAPACK's own test ratio, with its usual threshold."""
        scale = np.linalg.norm(y) if scale is None else scale
        assert np.linalg.norm(x - y) / (M * np.finfo(self.dtype).eps * scale) < 30

    def solves(self, a, x, b):
        self.agree(a @ x, b, np.linalg.norm(a) * np.linalg.norm(x))


@pytest.fixture(params=DTYPES)
def p(request):
    return Precision(request.param)


def copy(a):
    return a.copy(order="F")


def adjoint(a):
    return a.conj().T


def test_gemm(p):
    a, b, c, alpha, beta = p.random(M, N), p.random(M, NRHS), p.random(N, NRHS), *p.random(2, 1)
    expected = alpha * (adjoint(a) @ b) + beta * c
    p.call("gemm", b"C", b"N", N, NRHS, M, alpha, a, M, b, M, beta, c, N)
    p.agree(c, expected)


def test_trsm_trtrs_trtri(p):
    a, b, alpha = p.random(N, N), p.random(N, NRHS), p.random(1)
    p.call("trsm", b"L", b"U", b"T", b"N", N, NRHS, alpha, a, N, x := copy(b), N)
    p.solves(np.triu(a).T, x, alpha * b)
    p.run("trtrs", b"L", b"C", b"N", N, NRHS, a, N, x := copy(b), N)
    p.solves(adjoint(np.tril(a)), x, b)
    p.run("trtri", b"U", b"N", N, inverse := copy(a), N)
    p.solves(np.triu(a), np.triu(inverse), np.eye(N))


def test_geqrf_orgqr_ormqr(p):
    a, tau = p.random(M, N), p.zeros(N)
    p.run("geqrf", M, N, h := copy(a), M, tau, *p.work)
    p.run("orgqr", M, N, N, q := copy(h), M, tau, *p.work)
    p.agree(q @ np.triu(h[:N]), a)
    p.agree(adjoint(q) @ q, np.eye(N))
    p.run("ormqr", b"L", b"C" if p.complex else b"T", M, N, N, h, M, tau, c := copy(a), M, *p.work)
    p.agree(c, np.triu(h))


def test_geqp3(p):
    a, tau, order = p.random(M, N), p.zeros(N), p.integers(N)
    p.run("geqp3", M, N, h := copy(a), M, order, tau, *p.work, *p.rwork)
    p.run("orgqr", M, N, N, q := copy(h), M, tau, *p.work)
    p.agree(q @ np.triu(h[:N]), a[:, order - 1])


def test_getrf_getrs_gesv(p):
    a, b, pivots = p.random(N, N), p.random(N, NRHS), p.integers(N)
    p.run("getrf", N, N, lu := copy(a), N, pivots)
    p.run("getrs", b"T", N, NRHS, lu, N, pivots, x := copy(b), N)
    p.solves(a.T, x, b)
    p.run("gesv", N, NRHS, copy(a), N, pivots, x := copy(b), N)
    p.solves(a, x, b)


def test_potrf_potrs(p):
    g, b = p.random(M, N), p.random(N, NRHS)
    a = adjoint(g) @ g
    p.run("potrf", b"L", N, factor := copy(a), N)
    p.agree(np.tril(factor) @ adjoint(np.tril(factor)), a)
    p.run("potrs", b"L", N, NRHS, factor, N, x := copy(b), N)
    p.solves(a, x, b)


@pytest.mark.parametrize("family", ["gels", "gelsy", "gelsd", "gelss"])
def test_least_squares(p, family):
    a, b = p.random(M, N), p.random(M, NRHS)
    x, s, rank, rcond = copy(b), p.reals(N), p.integers(1), p.reals(1) + 1e-5
    problem = (M, N, NRHS, copy(a), M, x, M)
    arguments = {
        "gels": (b"N", *problem, *p.work),
        "gelsy": (*problem, p.integers(N), rcond, rank, *p.work, *p.rwork),
        "gelsd": (*problem, s, rcond, rank, *p.work, *p.rwork, p.integers(LWORK)),
        "gelss": (*problem, s, rcond, rank, *p.work, *p.rwork),
    }
    p.run(family, *arguments[family])
    p.solves(adjoint(a) @ a, x[:N], adjoint(a) @ b)
    if family != "gels":
        assert rank == N
    if family in ("gelsd", "gelss"):
        p.agree(s, np.linalg.svd(a, compute_uv=False))


@pytest.mark.parametrize("family", ["syev", "syevd"])
def test_hermitian_eigenvalues(p, family):
    g, w = p.random(N, N), p.reals(N)
    a = g + adjoint(g)
    rest = p.rwork
    if family == "syevd":
        rest = (*rest, *[LWORK] * p.complex, p.integers(LWORK), LWORK)
    p.run(family, b"V", b"U", N, v := copy(np.triu(a)), N, w, *p.work, *rest)
    p.agree(v * w @ adjoint(v), a)


def test_geev(p):
    a, v = p.random(N, N), p.zeros(N, N)
    parts = [p.zeros(N) for _ in range(1 if p.complex else 2)]
    p.run("geev", b"N", b"V", N, copy(a), N, *parts, p.zeros(1), 1, v, N, *p.work, *p.rwork)
    w = np.diag(parts[0])
    if not p.complex:  # A conjugate pair is a 2 x 2 block, over the real and imaginary parts.
        above = np.diag(np.maximum(parts[1][:-1], 0), 1)
        w = w + above - above.T
    p.agree(a @ v, v @ w)
    p.agree(np.trace(w), np.trace(a), np.linalg.norm(a))


@pytest.mark.parametrize("family", ["gesvd", "gesdd"])
def test_singular_values(p, family):
    a, s, u, vh = p.random(M, N), p.reals(N), p.zeros(M, N), p.zeros(N, N)
    jobs, iwork = ([b"S", b"S"], []) if family == "gesvd" else ([b"S"], [p.integers(8 * N)])
    p.run(family, *jobs, M, N, copy(a), M, s, u, M, vh, N, *p.work, *p.rwork, *iwork)
    p.agree(u * s @ vh, a)


def test_gesvj(p):
    a, s, v = p.random(M, N), p.reals(N), p.zeros(N, N)
    rwork = (*p.rwork, LWORK) if p.complex else ()
    p.run("gesvj", b"G", b"U", b"V", M, N, u := copy(a), M, s, 0, v, N, *p.work, *rwork)
    p.agree(u * s @ adjoint(v), a)


def test_the_tests_above_name_every_declared_routine():
    with open(__file__) as file:
        source = file.read()
    families = {name[1:] for name in lapack._routines() if name[0] in "sd"}
    assert {family for family in families if f'"{family}"' not in source} == set()
    spelled = {Precision(letter).name(family) for letter in DTYPES for family in families}
    assert spelled | {"ilaver"} == set(lapack._routines())


def test_ilaver():
    numbers = lapack.ffi.new(f"{lapack.int_type}[]", 3)
    lapack.ilaver(numbers, numbers + 1, numbers + 2)
    assert ".".join(map(str, numbers)) == lapack.version
    assert numbers[0] == 3


def test_checked_reads_info(p):
    with pytest.raises(StatusError, match=rf"{p.letter}getrf failed with SINGULAR \(2\)"):
        p.run("getrf", 2, 2, p.zeros(2, 2) + 1, 2, p.integers(2))


def test_a_routine_of_ones_own():
    own = type(lapack)("lapack", lapack._sonames, "")
    own.declare("""
        void <t>lacpy(const char *uplo, const lapack_int *m, const lapack_int *n, const <T> *a,
            const lapack_int *lda, <T> *b, const lapack_int *ldb);
        double dlamch(const char *which, size_t length);
    """)
    n, b = own.ffi.new("lapack_int *", 2), own.ffi.new("float[4]")
    own.slacpy(b"U", n, n, [1, 2, 3, 4], n, b, n)
    assert list(b) == [1, 0, 3, 4]
    assert own.dlamch(b"Precision", 9) == np.finfo(float).eps
