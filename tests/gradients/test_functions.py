"""qr_grad, eigh_grad, solve_grad and lstsq_grad against differences taken in double precision."""

import numpy as np
import pytest

import solvers
from tests.frameworks.kinds import EVERY_KIND, KINDS
from tests.gradients.cases import adjoint, inner, normal, slope

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]
each_dtype = pytest.mark.parametrize("dtype", DTYPES)


def on(ctx, function, *arrays, **options):
    """With every array on the context's device, and the results back in NumPy."""
    results = function(*(None if x is None else ctx.asarray(x) for x in arrays), **options)
    return [x.numpy() for x in (results if isinstance(results, tuple) else [results])]


def random_like(arrays, seed):
    return [normal(*x.shape, dtype=x.dtype, seed=seed + i) for i, x in enumerate(arrays)]


def assert_gradients(function, arguments, gradients, cotangents):
    """Along each argument in turn, the gradient predicts how the loss changes."""
    for i, (x, gradient) in enumerate(zip(arguments, gradients, strict=True)):
        assert (gradient.shape, gradient.dtype) == (x.shape, x.dtype)
        assert gradient.flags.c_contiguous
        directions = [d * (j == i) for j, d in enumerate(random_like(arguments, 20))]
        with solvers.Context("cpu", kernels=False):
            slopes = slope(function, arguments, directions)
        pairs = [(c, s) for c, s in zip(cotangents, slopes, strict=True) if c is not None]
        size = sum(np.linalg.norm(c) * np.linalg.norm(s) for c, s in pairs)
        error = inner(gradient, directions[i]) - sum(inner(c, s) for c, s in pairs)
        # The differences themselves are good to about 1e-11.
        assert abs(error) <= max(30 * np.finfo(x.dtype).eps, 1e-10) * size


def conditioned(*shape, dtype):
    return (normal(*shape, dtype=dtype) / 4 + 2 * np.eye(*shape[-2:])).astype(dtype)


def subsets(first, second):
    return [(first, second), (first, None), (None, second)]


@each_dtype
@pytest.mark.parametrize("shape", [(2, 3, 5, 3), (3, 3), (2, 3, 5), (2, 24, 18), (6, 9), (33, 17)])
def test_qr(ctx, shape, dtype):
    a = conditioned(*shape, dtype=dtype)
    with solvers.Context("cpu", kernels=False):
        results = solvers.qr(a)
    for cotangents in subsets(*random_like(results, 1)):
        gradients = on(ctx, solvers.qr_grad, a, *results, *cotangents)
        assert_gradients(solvers.qr, [a], gradients, cotangents)


@each_dtype
@pytest.mark.parametrize("shape", [(2, 3, 3, 3), (18, 18)])
def test_eigh(ctx, shape, dtype):
    x = normal(*shape, dtype=dtype)
    a = ((x + adjoint(x)) / 8 + np.diag(np.arange(shape[-1]))).astype(dtype)
    w, v = np.linalg.eigh(a)

    def aligned(a):
        """With each vector's phase kept as close as can be to what it was."""
        values, vectors = np.linalg.eigh((a + adjoint(a)) / 2)
        return values, vectors * np.sign((vectors.conj() * v).sum(-2, keepdims=True))

    for cotangents in subsets(*random_like([w, v], 1)):
        (da,) = on(ctx, solvers.eigh_grad, w, v, *cotangents)
        assert_gradients(aligned, [a], [da], cotangents)
        assert abs(da - adjoint(da)).max() <= 30 * np.finfo(dtype).eps * abs(da).max()


@each_dtype
@pytest.mark.parametrize("left", [True, False])
def test_solve(ctx, left, dtype):
    for a_batch, b_shape in [
        ((4,), (4, 3, 3)), ((), (2, 4, 3, 3)), ((2, 1), (4, 3, 3)), ((4,), (3, 3)), ((2, 4), (3,)),
    ]:  # fmt: skip
        a, b = conditioned(*a_batch, 3, 3, dtype=dtype), normal(*b_shape, dtype=dtype)
        x = solvers.solve(a, b, left=left)
        (dx,) = random_like([x], 1)
        gradients = on(ctx, solvers.solve_grad, a, b, x, dx, left=left)
        assert_gradients(lambda a, b: [solvers.solve(a, b, left=left)], [a, b], gradients, [dx])


@each_dtype
def test_lstsq(ctx, dtype):
    for a_shape, b_shape in [((2, 5, 3), (2, 5, 2)), ((5, 3), (4, 5, 2)), ((2, 3, 5), (3,))]:
        a, b = conditioned(*a_shape, dtype=dtype), normal(*b_shape, dtype=dtype)
        results = solvers.lstsq(a, b)[:2]
        for cotangents in subsets(*random_like(results, 1)):
            gradients = on(ctx, solvers.lstsq_grad, a, b, results[0], *cotangents)
            assert_gradients(lambda a, b: solvers.lstsq(a, b)[:2], [a, b], gradients, cotangents)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
@pytest.mark.parametrize(("m", "n"), [(5, 3), (3, 5)])
def test_lstsq_among_matrices_of_a_lower_rank(ctx, m, n, dtype):
    u, v = conditioned(2, m, 2, dtype=dtype), conditioned(2, 2, n, dtype=dtype)
    b = normal(2, m, 2, dtype=dtype)

    def fit(u, v, b):
        return solvers.lstsq(u @ v, b, 1e-6)[:2]

    cotangents = random_like(fit(u, v, b), 1)
    da, db = on(ctx, solvers.lstsq_grad, u @ v, b, fit(u, v, b)[0], *cotangents, rcond=1e-6)
    assert_gradients(fit, [u, v, b], [da @ adjoint(v), adjoint(u) @ da, db], cotangents)


def test_a_regressors_units_do_not_matter_to_the_gradient(ctx):
    t = np.linspace(0, 5000, 3000)
    a, b, dx = np.stack([np.ones(3000), t], -1), 5 + t / 1000 + normal(3000), np.array([1.0, 1e3])
    exact = solvers.lstsq_grad(a, b, np.linalg.lstsq(a, b)[0], dx)
    a, b, dx = (x.astype(np.float32) for x in (a, b, dx))
    found = on(ctx, solvers.lstsq_grad, a, b, solvers.lstsq(a, b).solution, dx)
    for x, expected in zip(found, exact, strict=True):
        assert (abs(x - expected).max(0) < 1e-4 * abs(expected).max(0)).all()


def test_where_no_derivative_exists_that_matrix_alone_is_not_finite(ctx):
    a = np.stack([np.diag([1.0, 2.0, 3.0]), np.diag([1.0, 0.0, 0.0])])
    d, (w, v) = normal(2, 3, 3), np.linalg.eigh(a)
    for gradient in (
        *on(ctx, solvers.qr_grad, a, *np.linalg.qr(a), d, d),
        *on(ctx, solvers.eigh_grad, w, v, None, d),
        *on(ctx, solvers.solve_grad, a, d, d, d),
    ):
        assert np.isfinite(gradient).all((1, 2)).tolist() == [True, False]
    (trace,) = on(ctx, solvers.eigh_grad, w, v, np.ones((2, 3)), None)
    np.testing.assert_allclose(trace, np.broadcast_to(np.eye(3), a.shape), atol=1e-15)


@pytest.mark.parametrize(("n", "dtype"), [(3, np.float64), (12, np.complex64), (33, np.float64)])
def test_a_matrix_whose_cotangents_are_zero_gets_zero(ctx, n, dtype):
    """All have failed. The second has one cotangent that is not zero, in its last element."""
    a, (zero, d) = np.full((3, n, n), np.nan, dtype), np.zeros((2, 3, n, n), dtype)
    d[1, -1, -1] = 1j if d.dtype.kind == "c" else 1
    w = a[..., 0].real
    for gradient in (
        *on(ctx, solvers.qr_grad, a, a, a, d, zero),
        *on(ctx, solvers.qr_grad, a, a, a, None, d),
        *on(ctx, solvers.eigh_grad, w, a, zero[:, -1].real, d),
        *on(ctx, solvers.eigh_grad, w, a, abs(d[:, -1]), None),
        *on(ctx, solvers.solve_grad, a, a, a, d),
        *on(ctx, solvers.lstsq_grad, a, a, a, d, driver="gels"),
    ):
        np.testing.assert_array_equal(gradient[::2], zero[::2])
        assert np.isnan(gradient[1]).any()
    for shared in (
        on(ctx, solvers.solve_grad, a, a[0], a, zero)[1],
        on(ctx, solvers.solve_grad, a[0], a, a, zero)[0],
        on(ctx, solvers.lstsq_grad, a[0], a, a, zero, driver="gels")[0],
    ):
        np.testing.assert_array_equal(shared, zero[0])


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_a_pair_of_equal_eigenvalues_matters_only_if_the_loss_tells_them_apart(ctx, dtype):
    real = np.finfo(dtype).dtype
    w, v = np.tile(np.array([0, 1, 1], real), (4, 1)), np.tile(np.eye(3, dtype=dtype), (4, 1, 1))
    dw, dv = np.zeros_like(w), np.zeros_like(v)
    dv[:, 2, 0], dw[1, 1:], dw[2, 1], dv[3, 0, 1] = 2, 5, 5, 1e-30
    (da,) = on(ctx, solvers.eigh_grad, w, v, dw, dv)
    turn = np.array([[0, 0, -1], [0, 0, 0], [-1, 0, 0]])
    np.testing.assert_array_equal(da[:2], [turn, turn + np.diag([0, 5, 5])])
    assert not np.isfinite(da[2:]).all((1, 2)).any()


def test_no_cotangent_and_no_elements(ctx):
    for shape in [(2, 3, 3), (0, 3, 3), (2, 0, 0)]:
        a, w = np.ones(shape), np.ones(shape[:-1])
        for d in [None] if a.size else [None, a]:
            for gradient in (
                *on(ctx, solvers.qr_grad, a, a, a, d, d),
                *on(ctx, solvers.eigh_grad, w, a, None, d),
                *on(ctx, solvers.solve_grad, a, a, a, d),
                *on(ctx, solvers.lstsq_grad, a, a, a, d),
            ):
                np.testing.assert_array_equal(gradient, np.zeros(shape), strict=True)
    a, b = np.ones((3, 3)), np.ones((0, 3, 1))
    np.testing.assert_array_equal(on(ctx, solvers.solve_grad, a, b, b, b)[0], np.zeros((3, 3)))


def test_each_gradient_has_its_inputs_dtype(ctx):
    a, b = conditioned(3, 3, dtype=np.float64), normal(3, 2, dtype=np.complex128)
    x, dx = solvers.solve(a, b), normal(3, 2, dtype=np.complex128, seed=1)
    gradients = on(ctx, solvers.solve_grad, a, b, x, dx)
    assert_gradients(lambda a, b: [solvers.solve(a, b)], [a, b], gradients, [dx])
    da, db = on(ctx, solvers.solve_grad, [[2]], np.float32([6]), [3], [1])
    assert (da.dtype, db.dtype, da.item(), db.item()) == (np.float64, np.float32, -1.5, 0.5)


def test_bad_arguments():
    a = normal(3, 2)
    (q, r), complete = np.linalg.qr(a), np.linalg.qr(a, "complete")
    for error, message, attempt in [
        (ValueError, "mode 'r'", lambda: solvers.qr_grad(a, None, r, None, r, mode="r")),
        (ValueError, "m > n", lambda: solvers.qr_grad(a, *complete, *complete, mode="complete")),
        (ValueError, "mode must be", lambda: solvers.qr_grad(a, q, r, q, r, mode="raw")),
        (ValueError, r"dr must have shape \(2, 2\)", lambda: solvers.qr_grad(a, q, r, q, q)),
        (TypeError, "q must be an array", lambda: solvers.qr_grad(a, None, r, None, r)),
        (TypeError, "dtype", lambda: solvers.qr_grad(a, q, r, np.longdouble(q), None)),
        (ValueError, "w must have shape", lambda: solvers.eigh_grad(r, r, None, r)),
        (solvers.LinAlgError, "square", lambda: solvers.eigh_grad(r[0], a, None, a)),
        (solvers.LinAlgError, "b must have 2 rows", lambda: solvers.solve_grad(r, a, a, a)),
        (ValueError, "dx must have shape", lambda: solvers.solve_grad(r, r, r, r[0])),
        (TypeError, "left", lambda: solvers.solve_grad(r, r, r, r, left="right")),
        (ValueError, "dresiduals must", lambda: solvers.lstsq_grad(a, a, r, r, r)),
        (ValueError, "rcond", lambda: solvers.lstsq_grad(a, a, r, r, rcond=np.nan)),
    ]:
        with pytest.raises(error, match=message):
            attempt()


@pytest.mark.parametrize("name", EVERY_KIND)
def test_every_kind_of_array(name):
    kind = KINDS[name]()
    a, d = conditioned(4, 3, 3, dtype=np.complex128), normal(4, 3, 3, dtype=np.complex128)
    for function, arrays in [
        (solvers.qr_grad, (a, *np.linalg.qr(a), d, d)),
        (solvers.eigh_grad, (*np.linalg.eigh(a), d[..., 0].real, d)),
        (lambda *given: solvers.solve_grad(*given)[0], (a[0], d, d, a)),
        (lambda *given: solvers.lstsq_grad(*given)[1], (a, d[0], d, a)),
    ]:
        found = function(*map(kind.make, arrays))
        assert type(found) is kind.result_type
        np.testing.assert_allclose(kind.to_numpy(found), function(*arrays), atol=1e-12)
