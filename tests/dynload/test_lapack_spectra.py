"""LAPACK's eigenvalues, Schur forms and singular values."""

import numpy as np
import pytest

from tests.dynload.lapack_calls import DTYPES, M, N, Precision, adjoint

SQUARE = (N, N)
SECOND_AND_THIRD = {"range": b"I", "vl": 0, "vu": 0, "il": 2, "iu": 3}
WHOLE = {"ilo": 1, "ihi": N}


@pytest.fixture(params=DTYPES)
def p(request):
    return Precision(request.param)


def are_eigenpairs(p, a, w, v, b=None):
    p.solves(a, v, (v if b is None else b @ v) * w[: v.shape[1]])
    assert np.linalg.matrix_rank(v) == v.shape[1]


def eigenvalues(out, name="w"):
    """The real routines give the real and the imaginary parts apart."""
    found = vars(out)
    return (found[name] if name in found else found[f"{name}r"] + 1j * found[f"{name}i"])[:N]


def unpacked(w, v):
    """A real routine keeps a conjugate pair of vectors as its real and its imaginary part."""
    if np.iscomplexobj(v):
        return v
    v = v.astype(complex)
    for j in np.flatnonzero(w.imag > 0):
        v[:, j : j + 2] = v[:, [j]] + [1j, -1j] * v[:, [j + 1]]
    return v


@pytest.mark.parametrize("family", ["syev", "syevd"])
def test_hermitian(p, family):
    a = p.hermitian()
    out = p(family, jobz=b"V", uplo=b"U", a=np.triu(a))
    are_eigenpairs(p, a, out.w, out.a)


@pytest.mark.parametrize("family", ["syevx", "syevr"])
def test_selected(p, family):
    a = p.hermitian()
    out = p(family, jobz=b"V", uplo=b"L", a=a, abstol=0, z=(N, 2), **SECOND_AND_THIRD)
    are_eigenpairs(p, a, out.w, out.z)
    p.agree(out.w[: out.m[0]], np.linalg.eigvalsh(a)[1:3], np.linalg.norm(a))


def test_tridiagonal(p):
    a = p.hermitian()
    out = p("sytrd", uplo=b"L", a=a, d=(N,), e=(N,))
    reflectors, bands = {"uplo": b"L", "a": out.a, "tau": out.tau}, {"d": out.d, "e": out.e}
    t = np.diag(out.d) + np.diag(out.e[:-1], 1) + np.diag(out.e[:-1], -1)
    q = p("orgtr", **reflectors).a
    p.agree(q @ t @ adjoint(q), a)
    p.agree(p("ormtr", side=b"L", trans=b"N", m=N, c=a, **reflectors).c, q @ a)
    for family in "steqr", "stedc":
        found = p(family, compz=b"V", z=q, **bands)
        are_eigenpairs(p, a, found.d, found.z)
    found = p("stemr", jobz=b"V", z=(N, 2), nzc=2, **bands, **SECOND_AND_THIRD)
    are_eigenpairs(p, t, found.w, found.z)

    real = Precision("sd"["dz".count(p.letter)])
    p.agree(real("sterf", **bands).d, np.linalg.eigvalsh(a))
    found = real("stebz", order=b"B", abstol=0, **bands, **SECOND_AND_THIRD)
    blocks = {"iblock": found.iblock, "isplit": found.isplit}
    are_eigenpairs(p, t, found.w, p("stein", m=2, w=found.w, z=(N, 2), **bands, **blocks).z)


def test_generalised_hermitian(p):
    a, b = p.hermitian(), p.definite() + np.eye(N)
    pencil = {"itype": 1, "jobz": b"V", "uplo": b"L", "a": a, "b": b}
    for family in "sygv", "sygvd":
        out = p(family, **pencil)
        are_eigenpairs(p, a, out.w, out.a, b)
    some = p("sygvx", abstol=0, z=(N, 2), **pencil, **SECOND_AND_THIRD)
    are_eigenpairs(p, a, some.w, some.z, b)
    reduced = p("sygst", itype=1, uplo=b"L", a=a, b=out.b).a
    p.agree(np.linalg.eigvalsh(reduced), out.w[:N])


def test_nonsymmetric(p):
    a = p.random(N, N)
    jobs = {"jobvl": b"N", "jobvr": b"V", "a": a, "vr": SQUARE}
    for out in p("geev", **jobs), p("geevx", balanc=b"B", sense=b"N", **jobs):
        w = eigenvalues(out)
        are_eigenpairs(p, a, w, unpacked(w, out.vr))


def test_schur_form(p):
    a = p.random(N, N)
    out = p("gees", jobvs=b"V", sort=b"S", select=lambda w, *_: w[0].real < 0, a=a, vs=SQUARE)
    p.agree(out.vs @ out.a @ adjoint(out.vs), a)
    w = eigenvalues(out)
    assert 0 < out.sdim[0] < N
    assert list(w.real < 0) == [True] * out.sdim[0] + [False] * (N - out.sdim[0])

    form = {"compq": b"V", "t": out.a, "q": out.vs}
    moved = p("trexc", ifst=N, ilst=1, **form)
    sorted_again = p("trsen", job=b"N", select=w.real > 0, **form)
    for each in moved, sorted_again:
        p.agree(each.q @ each.t @ adjoint(each.q), a)
        assert each.t[0, 0].real > 0

    t, c = np.triu(a) + 5 * np.eye(N), p.random(N, N)
    x = p("trsyl", trana=b"N", tranb=b"N", isgn=1, m=N, a=t, b=2 * t, c=c).c
    p.agree(t @ x + 2 * x @ t, c, np.linalg.norm(t) * np.linalg.norm(x))


def test_steps_of_the_nonsymmetric_problem(p):
    scales = 2.0 ** np.arange(N)
    a = p.random(N, N) * scales / scales[:, None]
    balanced = p("gebal", job=b"S", a=a)
    reduced = p("gehrd", a=balanced.a, **WHOLE)
    reflectors = {"a": reduced.a, "tau": reduced.tau, **WHOLE}
    q = p("orghr", **reflectors).a
    p.agree(p("ormhr", side=b"L", trans=b"N", m=N, c=a, **reflectors).c, q @ a)
    schur = p("hseqr", job=b"S", compz=b"V", h=np.triu(reduced.a, -1), z=q, **WHOLE)
    v = p("trevc", side=b"R", howmny=b"B", select=(N,), t=schur.h, vr=schur.z, mm=N).vr
    v = p("gebak", job=b"S", side=b"R", scale=balanced.scale, m=N, v=v, **WHOLE).v
    are_eigenpairs(p, a, eigenvalues(schur), unpacked(eigenvalues(schur), v))


def test_qz(p):
    a, b = p.random(N, N), np.triu(p.random(N, N)) + 3 * np.eye(N)

    def holds(out, v):
        w = eigenvalues(out, "alpha") / out.beta[:N]
        are_eigenpairs(p, a, w, unpacked(w, v), b)

    out = p("ggev", jobvl=b"N", jobvr=b"V", a=a, b=b, vr=SQUARE)
    holds(out, out.vr)
    jobs = {"jobvsl": b"V", "jobvsr": b"V", "sort": b"S", "vsl": SQUARE, "vsr": SQUARE}
    out = p("gges", selctg=lambda alpha, *_: alpha[0].real < 0, a=a, b=b, **jobs)
    p.agree(out.vsl @ [out.a, out.b] @ adjoint(out.vsr), np.array([a, b]))
    assert out.sdim[0] == sum(eigenvalues(out, "alpha").real < 0) > 0

    out = p("gghrd", compq=b"N", compz=b"I", a=a, b=b, z=SQUARE, **WHOLE)
    out = p("hgeqz", job=b"S", compq=b"N", compz=b"V", h=out.a, t=out.b, z=out.z, **WHOLE)
    holds(out, p("tgevc", side=b"R", howmny=b"B", select=(N,), s=out.h, p=out.t, vr=out.z, mm=N).vr)


def test_singular_values(p):
    a = p.random(M, N)
    room = {"m": M, "a": a, "s": (N,), "u": (M, N), "vt": SQUARE}
    for out in p("gesvd", jobu=b"S", jobvt=b"S", **room), p("gesdd", jobz=b"S", **room):
        p.agree(out.u * out.s @ out.vt, a)
    some = p("gesvdx", jobu=b"V", jobvt=b"V", **room, **SECOND_AND_THIRD)
    p.agree(some.u[:, :2] * some.s[:2] @ some.vt[:2], out.u[:, 1:3] * out.s[1:3] @ out.vt[1:3])

    room = {"jobu": b"U", "jobv": b"V", "m": M, "a": a, "sva": (N,), "v": SQUARE}
    out = p("gesvj", joba=b"G", mv=0, **room)
    p.agree(out.a * out.sva @ adjoint(out.v), a)
    out = p("gejsv", joba=b"C", jobr=b"N", jobt=b"N", jobp=b"N", u=(M, N), **room)
    p.agree(out.u * out.sva @ adjoint(out.v), a)


def test_bidiagonal(p):
    a = p.random(N, N)
    out = p("gebrd", m=N, a=a, d=(N,), e=(N - 1,))
    left, right = {"vect": b"Q", "tau": out.tauq}, {"vect": b"P", "tau": out.taup}
    q, ph = (p("orgbr", m=N, k=N, a=out.a, **side).a for side in (left, right))
    p.agree(p("ormbr", side=b"L", trans=b"N", m=N, k=N, a=out.a, c=a, **left).c, q @ a)
    bands = {"uplo": b"U", "d": out.d, "e": out.e}
    found = p("bdsqr", ncvt=N, nru=N, ncc=0, vt=ph, u=q, **bands)
    p.agree(found.u * found.d @ found.vt, a)
    if not p.complex:
        found = p("bdsdc", compq=b"I", u=SQUARE, vt=SQUARE, **bands)
        p.agree(q @ found.u * found.d @ found.vt @ ph, a)


def test_generalised_svd(p):
    a, b = p.random(N, N), p.random(N, N)
    jobs = {"jobu": b"U", "jobv": b"V", "jobq": b"Q", "u": SQUARE, "v": SQUARE, "q": SQUARE}
    out = p("ggsvd3", m=N, p=N, a=a, b=b, alpha=(N,), beta=(N,), **jobs)
    right = np.triu(out.a) @ adjoint(out.q)
    p.agree(out.u * out.alpha @ right, a)
    p.agree(out.v * out.beta @ right, b)
