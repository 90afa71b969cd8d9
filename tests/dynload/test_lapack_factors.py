"""LAPACK's orthogonal factorisations, least squares and linear systems."""

import numpy as np
import pytest

from tests.dynload.lapack_calls import DTYPES, NRHS, M, N, Precision, adjoint, call


@pytest.fixture(params=DTYPES)
def p(request):
    return Precision(request.param)


def estimates(rcond, a):
    """The estimate of the inverse's norm is a lower bound, and seldom off by a factor of 3."""
    assert 0.999 < rcond[0] * np.linalg.cond(a, 1).real < 3


def test_gemm(p):
    a, b, c, alpha, beta = p.random(M, N), p.random(M, NRHS), p.random(N, NRHS), *p.random(2)
    sizes = {"m": N, "n": NRHS, "k": M}
    out = p("gemm", transa=b"C", transb=b"N", **sizes, alpha=alpha, a=a, b=b, beta=beta, c=c)
    p.agree(out.c, alpha * (adjoint(a) @ b) + beta * c)


def test_norms(p):
    a, h = p.random(M, N), p.hermitian()
    p.agree(p("lange", norm=b"1", m=M, a=a).result, np.linalg.norm(a, 1))
    upper = p("lantr", norm=b"F", uplo=b"U", diag=b"N", m=N, a=h)
    p.agree(upper.result, np.linalg.norm(np.triu(h)))
    for family in ["lansy", *["lanhe"] * p.complex]:
        p.agree(p(family, norm=b"I", uplo=b"L", a=np.tril(h)).result, np.linalg.norm(h, np.inf))


def test_triangles(p):
    a, b, alpha = p.random(N, N) + 3 * np.eye(N), p.random(N, NRHS), p.random(1)
    upper = {"uplo": b"U", "diag": b"N", "a": a}
    out = p("trsm", side=b"L", transa=b"T", m=N, n=NRHS, alpha=alpha, b=b, **upper)
    p.solves(np.triu(a).T, out.b, alpha * b)
    p.solves(adjoint(np.triu(a)), p("trtrs", trans=b"C", b=b, **upper).b, b)
    p.solves(np.triu(a), np.triu(p("trtri", **upper).a), np.eye(N))
    estimates(p("trcon", norm=b"1", **upper).rcond, np.triu(a))
    h = np.triu(p.hermitian())
    p.agree(np.triu(p("lauum", uplo=b"U", a=h).a), np.triu(h @ adjoint(h)))


@pytest.mark.parametrize(
    ("factor", "generate", "apply", "triangle", "side"),
    [
        ("geqrf", "orgqr", "ormqr", np.triu, b"L"),
        ("geqlf", "orgql", "ormql", np.tril, b"L"),
        ("gelqf", "orglq", "ormlq", np.tril, b"R"),
        ("gerqf", "orgrq", "ormrq", np.triu, b"R"),
    ],
)
def test_orthogonal_factors(p, factor, generate, apply, triangle, side):
    a = p.random(N, N)
    out = p(factor, m=N, a=a)
    reflectors = {"m": N, "k": N, "a": out.a, "tau": out.tau}
    q, t = p(generate, **reflectors).a, triangle(out.a)
    p.agree(q @ t if side == b"L" else t @ q, a)
    p.agree(adjoint(q) @ q, np.eye(N))
    p.agree(p(apply, side=side, trans=p.adjoint, c=a, **reflectors).c, t)


def test_pivoted_qr(p):
    a = p.random(M, N)
    out = p("geqp3", m=M, a=a, jpvt=(N,))
    q = p("orgqr", m=M, k=N, a=out.a, tau=out.tau).a
    p.agree(q @ np.triu(out.a[:N]), a[:, out.jpvt - 1])


def test_blocks_of_reflectors(p):
    a = p.random(M, N)
    out = p("geqrt", m=M, nb=2, a=a, t=(2, N))
    product = {"side": b"L", "trans": p.adjoint, "m": M, "k": N, "c": a}
    p.agree(p("gemqrt", nb=2, v=out.a, t=out.t, **product).c, np.triu(out.a))

    out = p("geqrf", m=M, a=a)
    block = {"direct": b"F", "storev": b"C", "v": out.a}
    t = p("larft", n=M, k=N, tau=out.tau, t=(N, N), **block).t
    p.agree(p("larfb", t=t, **block, **product).c, np.triu(out.a))
    p.agree(p("larfg", n=M, alpha=a[0, 0], x=a[1:, 0], incx=1).alpha, out.a[0, 0])


@pytest.mark.parametrize("family", ["gels", "getsls", "gelsy", "gelsd", "gelss"])
def test_least_squares(p, family):
    a, b = p.random(M, N), p.random(M, NRHS)
    is_full_rank = family in ("gels", "getsls")
    out = p(family, m=M, a=a, b=b, **{"trans": b"N"} if is_full_rank else {"rcond": 1e-5})
    p.solves(adjoint(a) @ a, out.b[:N], adjoint(a) @ b)
    assert is_full_rank or out.rank[0] == N
    if family in ("gelsd", "gelss"):
        p.agree(out.s[:N], np.linalg.svd(a, compute_uv=False))


def test_constrained_least_squares(p):
    a, b, c, d = p.random(M, N), p.random(2, N), p.random(M), p.random(2)
    x = p("gglse", m=M, p=2, a=a, b=b, c=c, d=d, x=(N,)).x
    p.solves(b, x, d)
    null_space = np.linalg.svd(b)[2][2:]
    p.solves(null_space @ adjoint(a) @ a, x, null_space @ adjoint(a) @ c)

    noise = p.random(M, M)
    out = p("ggglm", n=M, m=N, p=M, a=a, b=noise, d=c, x=(N,), y=(M,))
    p.solves(np.hstack([a, noise]), np.hstack([out.x, out.y]), c)


def test_lu(p):
    a, b = p.random(N, N), p.random(N, NRHS)
    out = p("getrf", m=N, a=a)
    lu = {"a": out.a, "ipiv": out.ipiv}
    swapped = p("laswp", a=a, k1=1, k2=N, ipiv=out.ipiv, incx=1).a
    p.agree((np.tril(out.a, -1) + np.eye(N)) @ np.triu(out.a), swapped)
    p.solves(a.T, p("getrs", trans=b"T", b=b, **lu).b, b)
    p.solves(a, p("getri", **lu).a, np.eye(N))
    p.solves(a, p("gesv", a=a, b=b).b, b)
    estimates(p("gecon", norm=b"1", a=out.a, anorm=np.linalg.norm(a, 1)).rcond, a)
    refined = p("gerfs", trans=b"N", a=a, af=out.a, ipiv=out.ipiv, b=b, x=b.shape)
    p.solves(a, refined.x, b)
    expert = p("gesvx", fact=b"N", trans=b"N", a=a, af=a.shape, equed=b"N", b=b, x=b.shape)
    p.solves(a, expert.x, b)
    estimates(expert.rcond, a)
    p.agree(p("geequ", m=N, a=a).r[:N], 1 / (abs(a.real) + abs(a.imag)).max(axis=1))


def test_cholesky(p):
    a, b = p.definite(), p.random(N, NRHS)
    factor = p("potrf", uplo=b"L", a=a).a
    p.agree(np.tril(factor) @ adjoint(np.tril(factor)), a)
    p.solves(a, p("potrs", uplo=b"L", a=factor, b=b).b, b)
    p.solves(a, p("posv", uplo=b"U", a=a, b=b).b, b)
    inverse = p("potri", uplo=b"L", a=factor).a
    p.solves(a, np.tril(inverse) + adjoint(np.tril(inverse, -1)), np.eye(N))
    estimates(p("pocon", uplo=b"L", a=factor, anorm=np.linalg.norm(a, 1)).rcond, a)
    p.solves(a, p("porfs", uplo=b"L", a=a, af=factor, b=b, x=b.shape).x, b)
    expert = p("posvx", fact=b"N", uplo=b"L", a=a, af=a.shape, equed=b"N", b=b, x=b.shape)
    p.solves(a, expert.x, b)
    estimates(expert.rcond, a)
    p.agree(p("poequ", a=a).s[:N], np.diag(a).real ** -0.5)
    out = p("pstrf", uplo=b"L", a=a, piv=(N,), tol=-1)
    p.agree(np.tril(out.a) @ adjoint(np.tril(out.a)), a[out.piv - 1][:, out.piv - 1])
    assert out.rank[0] == N


@pytest.mark.parametrize("routine", ["dsgesv", "zcgesv", "dsposv", "zcposv"])
def test_mixed_precision(routine):
    p = Precision(routine[0])
    a, b = p.definite(), p.random(N, NRHS)
    out = call(routine, a=a, b=b, x=b.shape, **{"uplo": b"L"} if "po" in routine else {})
    p.solves(a, out.x, b)
    assert out.iter[0] > 0


@pytest.mark.parametrize("prefix", ["ssy", "dsy", "csy", "zsy", "che", "zhe"])
def test_indefinite(prefix):
    p, mirror = Precision(prefix[0]), adjoint if "he" in prefix else np.transpose
    g, b = p.random(N, N), p.random(N, NRHS)
    a = g + mirror(g)

    def run(family, **given):
        return call(prefix + family[2:], uplo=b"L", **given)

    out = run("sytrf", a=a)
    factors = {"a": out.a, "ipiv": out.ipiv}
    p.solves(a, run("sytrs", b=b, **factors).b, b)
    p.solves(a, run("sysv", a=a, b=b).b, b)
    inverse = run("sytri", **factors).a
    p.solves(a, np.tril(inverse) + mirror(np.tril(inverse, -1)), np.eye(N))
    estimates(run("sycon", anorm=np.linalg.norm(a, 1), **factors).rcond, a)
    p.solves(a, run("syrfs", a=a, af=out.a, ipiv=out.ipiv, b=b, x=b.shape).x, b)
    expert = run("sysvx", fact=b"N", a=a, af=a.shape, b=b, x=b.shape)
    p.solves(a, expert.x, b)
    estimates(expert.rcond, a)
