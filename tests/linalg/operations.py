"""Every array function behind one interface, for the rules that hold for all of them."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases

DENSE = ("random", "normal")
CAN_FAIL = (
    "solve",
    "solve_triangular",
    "lu_factor",
    "eigh",
    "eigvalsh",
    "lstsq",
    "cholesky",
    "inv",
    "svd",
    "svdvals",
    "pinv",
    "polar",
    "matrix_rank",
    "cond",
    "sqrtmh",
    "logmh",
    "expmh",
    "powmh",
    "eig",
    "eigvals",
    "expm",
)


@dataclass(frozen=True)
class Operation:
    name: str
    make: Callable  # (m, n, nrhs, dtype, count, seed) -> operands, each with one batch dimension
    ratio: Callable  # (*operands, *results) -> one ratio a matrix
    shapes: Callable  # (m, n, nrhs) -> the results' shapes without the batch
    square: bool = False
    limit: int = ratios.LIMIT
    options: tuple = ()
    has_b: bool = False  # as a keyword

    @property
    def key(self):
        return self.name + "-pos" * (("assume_a", "pos") in self.options) + "-b" * self.has_b

    def operands(self, size, dtype, count=5, seed=0, nrhs=cases.NRHS):
        """`size` is one of the shared sizes, or (m, n)."""
        m, n = size if isinstance(size, tuple) else cases.tall(size)
        return self.make(n if self.square else m, n, nrhs, dtype, count, seed)

    def __call__(self, *operands, **options):
        if self.has_b:
            *operands, options["b"] = operands
        results = getattr(solvers, self.name)(*operands, **dict(self.options), **options)
        return tuple(results) if isinstance(results, tuple) else (results,)

    def check(self, operands, results):
        """The results are NumPy arrays in C order, of the right shapes and dtype, and accurate."""
        cores = [x.shape[x.ndim - ndim :] for x, ndim in zip(operands, self.ndims, strict=True)]
        batch = np.broadcast_shapes(
            *(x.shape[: x.ndim - len(core)] for x, core in zip(operands, cores, strict=True))
        )
        expected = self.shapes(*cores[0], cores[-1][-1])
        assert [x.shape for x in results] == [(*batch, *core) for core in expected]
        assert all(isinstance(x, np.ndarray | np.generic) and x.flags.c_contiguous for x in results)
        dtype = np.result_type(*(x for x in operands if x.dtype.kind in "fc"))
        of_kind = {"x": dtype, "r": np.finfo(dtype).dtype, "i": np.dtype("int32")}
        of_kind["c"] = np.result_type(dtype, "complex64")
        assert [x.dtype for x in results] == [of_kind[k] for k in _KINDS.get(self.name, "x")]
        full = [np.broadcast_to(x, batch + core) for x, core in zip(operands, cores, strict=True)]
        if 0 not in batch:
            ratios.assert_passes(self.ratio(*full, *map(np.asarray, results)), self.limit)

    @property
    def ndims(self):
        """How many trailing dimensions of each operand are not batch dimensions."""
        return [x.ndim - 1 for x in self.make(1, 1, 1, "float64", 1, 0)]


# For each result: the operands' dtype (x), its real part (r), its complex kind (c) or int32 (i).
_KINDS = {
    "qr": "xx",
    "eigh": "rx",
    "eigvalsh": "r",
    "lstsq": "xrir",
    "lu_factor": "xi",
    "geqrf": "xx",
    "slogdet": "xr",
    "svd": "xrx",
    "svdvals": "r",
    "polar": "xx",
    "matrix_rank": "i",
    "cond": "r",
    "eig": "cc",
    "eigvals": "c",
}


def _matrix(m, n, nrhs, dtype, count, seed):
    return (matrices.general(m, n, dtype, DENSE, count=count, seed=seed),)


def _hermitian(m, n, nrhs, dtype, count, seed):
    return (matrices.hermitian(n, dtype, ("normal", "even"), count=count, seed=seed),)


def _system(m, n, nrhs, dtype, count, seed):
    a = matrices.general(m, n, dtype, ("random", "permuted"), count=count, seed=seed)
    return a, matrices.normal((count, m, nrhs), dtype, seed + 1)


def _definite(m, n, nrhs, dtype, count, seed):
    return (matrices.definite(n, dtype, ("random",), count=count, seed=seed),)


def _definite_system(*arguments):
    return *_definite(*arguments), _system(*arguments)[1]


def _invertible(*arguments):
    """Its determinant is in range too."""
    return (_system(*arguments)[0] * 1.4,)


def _det_ratio(a, det):
    return ratios.determinant(a, det / abs(det), np.log(abs(det)))


def _of_square(name, make, ratio, shapes, **options):
    return Operation(name, make, ratio, shapes, square=True, options=tuple(options.items()))


def _function(name, make, f, **options):
    ratio = functools.partial(ratios.matrix_function, f)
    return _of_square(name, make, ratio, lambda m, n, _: [(n, n)], **options)


def _pencil(name, ratio, shapes):
    def make(*arguments):
        return *_hermitian(*arguments), *_definite(*arguments)

    return Operation(name, make, ratio, shapes, square=True, limit=ratios.EIGEN_LIMIT, has_b=True)


def _triangular_system(m, n, nrhs, dtype, count, seed):
    a = matrices.triangular(n, dtype, ("random",), lower=True, count=count, seed=seed)
    return a, matrices.normal((count, m, nrhs), dtype, seed + 1)


def _factored_system(*arguments):
    a, b = _system(*arguments)
    return *matrices.packed_lu(a), b


def _reflectors(*arguments):
    return matrices.packed_qr(*_matrix(*arguments))


def _reflectors_and_matrix(*arguments):
    return *_reflectors(*arguments), _system(*arguments)[1]


def _lstsq_ratio(a, b, x, squares, rank, _):
    m, n = a.shape[-2:]
    assert (rank == min(m, n)).all()
    other = ratios.residuals(a, b, x, squares) if m > n else ratios.minimum_norm(a, x)
    return np.maximum(ratios.lstsq(a, b, x), other)


def _lu_solve_ratio(lu, pivots, b, x):
    double = np.result_type(lu, np.float64)
    a = ratios.triangle(lu, lower=True, unit=True).astype(double) @ np.triu(lu)
    for index in np.ndindex(a.shape[:-2]):
        for j, row in reversed(list(enumerate(pivots[index] - 1))):
            a[index][[j, row]] = a[index][[row, j]]
    return ratios.solve(a, b, x)


def _orgqr_ratio(h, tau, q):
    return ratios.forward(q, ratios.explicit_q(h, tau, min(h.shape[-2:])), h.shape[-2])


def _rank_ratio(a, rank):
    return ratios.unless(rank == min(a.shape[-2:]))


def _cond_ratio(a, k):
    exact = np.linalg.cond(ratios.scaled(a, -ratios.exponent(a)))
    return abs(k / exact - 1) / (max(a.shape[-2:]) * exact * np.finfo(k.dtype).eps)


_ALL = [
    Operation("qr", _matrix, ratios.qr, lambda m, n, _: [(m, min(m, n)), (min(m, n), n)]),
    Operation(
        "eigh",
        _hermitian,
        ratios.eigh,
        lambda m, n, _: [(n,), (n, n)],
        square=True,
        limit=ratios.EIGEN_LIMIT,
    ),
    Operation(
        "eigvalsh",
        _hermitian,
        ratios.eigenvalues,
        lambda m, n, _: [(n,)],
        square=True,
        limit=ratios.EIGEN_LIMIT,
    ),
    Operation("solve", _system, ratios.solve, lambda m, n, nrhs: [(n, nrhs)], square=True),
    Operation(
        "lstsq",
        _system,
        _lstsq_ratio,
        lambda m, n, nrhs: [(n, nrhs), (nrhs if m > n else 0,), (), (0,)],
    ),
    Operation("lu_factor", _matrix, ratios.lu, lambda m, n, _: [(m, n), (n,)], square=True),
    Operation(
        "lu_solve", _factored_system, _lu_solve_ratio, lambda m, n, nrhs: [(n, nrhs)], square=True
    ),
    Operation(
        "solve_triangular",
        _triangular_system,
        lambda a, b, x: ratios.solve_triangular(a, b, x, lower=True),
        lambda m, n, nrhs: [(n, nrhs)],
        square=True,
        options=(("lower", True),),
    ),
    Operation("geqrf", _matrix, ratios.geqrf, lambda m, n, _: [(m, n), (min(m, n),)]),
    Operation("orgqr", _reflectors, _orgqr_ratio, lambda m, n, _: [(m, min(m, n))]),
    Operation("ormqr", _reflectors_and_matrix, ratios.ormqr, lambda m, n, nrhs: [(m, nrhs)]),
    _of_square("cholesky", _definite, ratios.cholesky, lambda m, n, _: [(n, n)]),
    _of_square("cho_solve", _triangular_system, ratios.cho_solve, lambda m, n, nrhs: [(n, nrhs)]),
    _of_square("inv", _invertible, ratios.inverse, lambda m, n, _: [(n, n)]),
    _of_square("det", _invertible, _det_ratio, lambda *_: [()]),
    _of_square("slogdet", _invertible, ratios.determinant, lambda *_: [(), ()]),
    _of_square("solve", _definite_system, ratios.solve, lambda m, n, k: [(n, k)], assume_a="pos"),
    _of_square("inv", _definite, ratios.definite_inverse, lambda m, n, _: [(n, n)], assume_a="pos"),
    _of_square("slogdet", _definite, ratios.determinant, lambda *_: [(), ()], assume_a="pos"),
    Operation("svd", _matrix, ratios.svd, lambda m, n, _: [(m, m), (min(m, n),), (n, n)]),
    Operation("svdvals", _matrix, ratios.singular_values, lambda m, n, _: [(min(m, n),)]),
    Operation("pinv", _invertible, ratios.pinv, lambda m, n, _: [(n, m)]),
    Operation("polar", _matrix, ratios.polar, lambda m, n, _: [(m, n), (n, n)]),
    Operation("matrix_rank", _invertible, _rank_ratio, lambda *_: [()]),
    Operation("cond", _invertible, _cond_ratio, lambda *_: [()]),
    _function("sqrtmh", _definite, np.sqrt),
    _function("logmh", _definite, np.log),
    _function("expmh", _hermitian, np.exp),
    _function("powmh", _hermitian, lambda w: np.maximum(w, 0.25) ** -0.75, p=-0.75, floor=0.25),
    _of_square("eig", _matrix, ratios.eig, lambda m, n, _: [(n,), (n, n)]),
    _of_square("eigvals", _matrix, ratios.eigvals, lambda m, n, _: [(n,)]),
    _of_square("expm", _invertible, ratios.expm, lambda m, n, _: [(n, n)]),
    _pencil("eigh", ratios.generalised_eigh, lambda m, n, _: [(n,), (n, n)]),
    _pencil("eigvalsh", ratios.generalised_eigenvalues, lambda m, n, _: [(n,)]),
]
OPERATIONS = {operation.key: operation for operation in _ALL}


def each_of(*names):
    return pytest.mark.parametrize("operation", [OPERATIONS[name] for name in names], ids=names)


every_operation = each_of(*OPERATIONS)
those_that_fail = each_of(*CAN_FAIL, "solve-pos", "inv-pos", "eigh-b", "eigvalsh-b")
those_with_a_right_side = each_of(
    "solve", "solve_triangular", "lu_solve", "lstsq", "ormqr", "cho_solve", "solve-pos"
)
