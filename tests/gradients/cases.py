"""Functions of the operations' results that are smooth in any framework's arithmetic."""

import numpy as np

import solvers


def normal(*shape, dtype=np.float64, seed=0):
    x = np.random.default_rng([seed, *shape]).standard_normal((2, *shape))
    return np.asarray(x[0] + 1j * x[1] if np.dtype(dtype).kind == "c" else x[0], dtype)


def adjoint(x):
    return x.conj().mT


def projectors(a, **options):
    """The eigenvalues, and each eigenvector without its phase."""
    w, v = solvers.eigh(a + adjoint(a), **options)
    return w, v * v[..., :1, :].conj()


def lost_rank(u, v, b):
    """A product of thin factors keeps its rank wherever they move."""
    return solvers.lstsq(u @ v, b, 1e-4)[:2]


def triangular(**options):
    return lambda a, b: solvers.solve_triangular(a, b, **options)


def definite(a):
    return a @ adjoint(a) + adjoint(a) @ a


def pencil(a, b, **options):
    return projectors(a, b=definite(b), **options)


def spectral(a):
    """Sums over the eigenpairs, which depend on neither their order nor their phases."""
    w, v = solvers.eig(a)
    return (w * w * w).sum(-1), (v * w[..., None, :]) @ adjoint(v)


def pairs(a, **options):
    """The values, and each pair of vectors without its phase."""
    u, s, vh = solvers.svd(a, **options)
    k = s.shape[-1]
    return s, u[..., :k] * u[..., :1, :k].conj(), u[..., :1, :k].mT * vh[..., :k, :]


def null_space(a):
    """The projectors on the last columns of the full U and V."""
    u, _, vh = solvers.svd(a)
    return u[..., 1:] @ adjoint(u[..., 1:]), adjoint(vh[..., 1:, :]) @ vh[..., 1:, :]


def real_part(a):
    """Paddle's is a method, and refuses a real tensor."""
    return (a.real() if a.is_complex() else a) if callable(a.real) else a.real


def with_factors(trans):
    return lambda a, b: solvers.lu_solve(*solvers.lu_factor(a), b, trans=trans)


#: Each function, and its arguments' shapes.
CASES = {
    "qr-tall": (solvers.qr, [(2, 3, 2)]),
    "qr-square": (lambda a: solvers.qr(a, "complete", positive=True), [(3, 3)]),
    "qr-wide": (solvers.qr, [(2, 2, 3)]),
    "qr-wide-q": (lambda a: solvers.qr(a).Q, [(2, 3)]),
    "qr-r": (lambda a: solvers.qr(a, "r"), [(3, 2)]),
    "eigh": (projectors, [(2, 3, 3)]),
    "eigh-upper": (lambda a: projectors(a, UPLO="U")[1], [(2, 2)]),
    "eigvalsh": (lambda a: solvers.eigvalsh(a + adjoint(a)), [(2, 3, 3)]),
    "eigh-b": (pencil, [(2, 3, 3), (2, 3, 3)]),
    "eigh-shared-b": (lambda a, b: pencil(a, b, UPLO="U")[1], [(3, 2, 2), (2, 2)]),
    "eigvalsh-b": (
        lambda a, b: solvers.eigvalsh(a + adjoint(a), b=definite(b)),
        [(2, 2), (2, 2, 2)],
    ),
    "eig": (spectral, [(2, 3, 3)]),
    "eigvals": (lambda a: (1 / (solvers.eigvals(a) + 9j)).sum(-1), [(2, 4, 4)]),
    "expm": (solvers.expm, [(2, 3, 3)]),
    "sqrtmh": (lambda a: solvers.sqrtmh(definite(a)), [(2, 3, 3)]),
    "logmh": (lambda a: solvers.logmh(definite(a), UPLO="U"), [(3, 3)]),
    "expmh": (lambda a: solvers.expmh((a + adjoint(a)) / 2), [(2, 2, 2)]),
    "powmh-floor": (lambda a: solvers.powmh(a + adjoint(a), -0.25, floor=0.1), [(2, 3, 3)]),
    "powmh-whole": (lambda a: solvers.powmh(a + adjoint(a), 2), [(3, 3)]),
    "solve": (solvers.solve, [(2, 2, 2), (2, 2, 1)]),
    "solve-shared": (solvers.solve, [(2, 2), (3, 2, 2)]),
    "solve-crossed": (lambda a, b: solvers.solve(a, b, left=False), [(2, 1, 2, 2), (3, 1, 2)]),
    "solve-vector": (solvers.solve, [(2, 2, 2), (2,)]),
    "solve-row": (lambda a, b: solvers.solve(a, b, left=False), [(2, 2, 2), (2,)]),
    "triangular-T": (triangular(lower=True, trans="T", unit=True), [(3, 3), (3, 1)]),
    "triangular-C": (triangular(lower=False, trans="C", left=False), [(2, 2), (2, 1, 2)]),
    "cholesky": (lambda a: solvers.cholesky(definite(a)), [(2, 3, 3)]),
    "cholesky-upper": (lambda a: solvers.cholesky(definite(a), upper=True), [(2, 2)]),
    "cho_solve": (solvers.cho_solve, [(2, 2), (3, 2, 1)]),
    "cho_solve-upper": (lambda c, b: solvers.cho_solve(c, b, lower=False), [(2, 2, 2), (2,)]),
    "solve-pos": (
        lambda a, b: solvers.solve(definite(a), b, left=False, assume_a="pos"),
        [(2, 2, 2), (2, 1, 2)],
    ),
    "inv": (solvers.inv, [(2, 2, 2)]),
    "inv-pos": (lambda a: solvers.inv(definite(a), assume_a="pos"), [(2, 2)]),
    "det": (solvers.det, [(2, 3, 3)]),
    "slogdet": (solvers.slogdet, [(2, 3, 3)]),
    "slogdet-pos": (lambda a: solvers.slogdet(definite(a), assume_a="pos")[1], [(2, 2)]),
    "lu-tall": (lambda a: solvers.lu_factor(a).lu, [(2, 4, 2)]),
    "lu-wide": (lambda a: solvers.lu_factor(a).lu, [(2, 3)]),
    "lu_solve": (with_factors("N"), [(3, 3), (2, 3, 1)]),
    "lu_solve-T": (with_factors("T"), [(2, 3, 3), (3,)]),
    "lu_solve-C": (with_factors("C"), [(3, 3), (3, 2)]),
    "svd": (pairs, [(2, 3, 3)]),
    "svd-tall": (lambda a: pairs(a, full_matrices=False), [(4, 2)]),
    "svd-wide": (lambda a: pairs(a, full_matrices=False), [(2, 2, 3)]),
    "svd-full-tall": (null_space, [(4, 2)]),
    "svd-full-wide": (null_space, [(2, 3)]),
    "svd-hermitian": (lambda a: pairs(a + adjoint(a), hermitian=True), [(3, 3)]),
    "svdvals": (solvers.svdvals, [(2, 2, 3)]),
    "pinv-tall": (solvers.pinv, [(2, 3, 2)]),
    "pinv-lost-rank": (lambda u, v: solvers.pinv(u @ v, 1e-4), [(2, 1), (1, 3)]),
    "pinv-hermitian": (lambda a: solvers.pinv(a + adjoint(a), hermitian=True), [(2, 2)]),
    "polar": (solvers.polar, [(2, 3, 3)]),
    "polar-tall": (solvers.polar, [(3, 2)]),
    "polar-wide": (solvers.polar, [(2, 3)]),
    "polar-left": (lambda a: solvers.polar(a, "left"), [(3, 2)]),
    "nearest_rotation": (lambda a: solvers.nearest_rotation(real_part(a)), [(4, 3, 3)]),
    "cond": (solvers.cond, [(2, 3, 2)]),
    "cond-fro": (lambda a: solvers.cond(a, "fro") + solvers.cond(a, "nuc"), [(2, 2)]),
    "cond-1": (lambda a: solvers.cond(a, 1) + solvers.cond(a, -np.inf), [(3, 3)]),
    "lstsq-tall": (lambda a, b: solvers.lstsq(a, b)[:2], [(2, 3, 2), (3, 2)]),
    "lstsq-wide": (lambda a, b: solvers.lstsq(a, b, driver="gels")[0], [(2, 3), (2,)]),
    "lstsq-shared": (lambda a, b: solvers.lstsq(a, b, driver="gelsd")[:2], [(3, 2), (2, 3, 1)]),
    "lstsq-lost-rank": (lost_rank, [(3, 1), (1, 2), (3, 1)]),
}


def case(name, dtype):
    """A function that returns a tuple, and its arguments as NumPy arrays."""
    function, shapes = CASES[name]

    def as_tuple(*arguments):
        results = function(*arguments)
        return tuple(results) if isinstance(results, tuple) else (results,)

    return as_tuple, [normal(*shape, dtype=dtype, seed=i) for i, shape in enumerate(shapes)]


def inner(x, y):
    """The real inner product, in which a gradient gives the change of the loss."""
    return np.vdot(np.asarray(x, np.complex128), np.asarray(y, np.complex128)).real


def slope(function, arguments, directions, step=1e-4):
    """The derivative of each result along the directions, by differences of fourth order."""

    def at(t):
        pairs = zip(arguments, directions, strict=True)
        return function(*(x.astype(np.promote_types(x.dtype, float)) + t * d for x, d in pairs))

    samples = zip(*(at(np.float64(k * step)) for k in (-2, -1, 1, 2)), strict=True)
    return [(a - 8 * b + 8 * c - d) / (12 * step) for a, b, c, d in samples]
