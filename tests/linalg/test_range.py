"""The ends of the floating-point range: a result is right, or it is plainly not a number."""

import numpy as np
import pytest

import solvers
from solvers import batched
from tests import matrices, ratios
from tests.batched.memory import Placed, poison
from tests.linalg import cases

pytestmark = pytest.mark.usefixtures("ctx")


def times_power(x, exponents):
    """x 2^exponents, rounded once."""
    result = np.empty(np.broadcast_shapes(x.shape, np.shape(exponents)), x.dtype)
    result.real = np.ldexp(x.real, exponents)
    if x.dtype.kind == "c":
        result.imag = np.ldexp(x.imag, exponents)
    return result


def whole_numbers(shape, dtype, seed=0):
    return np.rint(2 * matrices.normal(shape, dtype, seed))


def exact_factors(n, dtype):
    """(order, l, u): every step in factoring (l @ u)[order] and solving with it is exact.

    All that arises is a whole number below 2^9, and both factors are well conditioned.
    """
    rng = np.random.default_rng(n)
    low, up = np.eye(n, dtype=dtype), np.diag(rng.choice([-16, 16], n)).astype(dtype)
    for i in range(1, n):
        low[i, rng.integers(i)] = rng.choice([-0.5, 0.25])
        up[n - 1 - i, rng.integers(n - i, n)] = rng.choice([-4, 4, 8])
    if up.dtype.kind == "c":
        up *= rng.choice([1, 1j, 1 + 1j], n)
    return rng.permutation(n), low, up


def ends(dtype):
    """Exponents for such whole numbers: from the very last place to the top, and at the roots."""
    limits = np.finfo(dtype)
    low, top = limits.minexp, limits.maxexp - 9
    return np.array([low - limits.nmant, low - 8, low, low * 2 // 3, 0, top * 2 // 3, top])


def assert_exact(x, expected):
    """A vendor's reciprocals and inverted blocks may round."""
    ratios.assert_passes(ratios.forward(x, np.broadcast_to(expected, x.shape)))


@cases.small_sizes_every_dtype
def test_solve_and_lu_factor_from_end_to_end(n, dtype):
    order, low, up = exact_factors(n, dtype)
    a, x, shifts = (low @ up)[order], whole_numbers((n, 2), dtype), ends(dtype)[:, None, None]
    assert_exact(solvers.solve(times_power(a, shifts), times_power(a @ x, shifts)), x)
    lu, _ = solvers.lu_factor(times_power(a, shifts))
    assert_exact(np.tril(lu, -1), np.tril(low, -1))
    assert_exact(times_power(np.triu(lu), -shifts), up)


@cases.small_sizes
def test_one_matrix_alone_from_end_to_end(n, dtype):
    """A vendor has other routines for one matrix, and the CPU another path."""
    order, low, up = exact_factors(n, dtype)
    a, x = (low @ up)[order], whole_numbers((n, 2), dtype)
    for shift in ends(dtype):
        assert_exact(solvers.solve(times_power(a, shift), times_power(a @ x, shift)), x)


@cases.small_sizes_every_dtype
@cases.looping("trans", "NTC")
def test_substitution_from_end_to_end(trans, n, dtype):
    order, low, up = exact_factors(n, dtype)
    a, x, shifts = (low @ up)[order], whole_numbers((n, 2), dtype), ends(dtype)[:, None, None]
    lu = times_power(up, shifts) + np.tril(low, -1)
    pivots = matrices.packed_lu(a[None])[1][0]
    b = times_power(ratios.transposed(a, trans) @ x, shifts)
    assert_exact(solvers.lu_solve(lu, pivots, b, trans=trans), x)
    b = times_power(ratios.transposed(up, trans) @ x, shifts)
    assert_exact(solvers.solve_triangular(lu, b, lower=False, trans=trans), x)


@cases.small_sizes
@cases.looping("layout", ["row-major", "column-major"])
def test_the_drivers_in_place_from_end_to_end(ctx, layout, n, dtype):
    """A matrix that is done again must not have been overwritten by the first attempt."""
    order, low, up = exact_factors(n, dtype)
    a, x, shifts = (low @ up)[order], whole_numbers((n, 2), dtype), ends(dtype)[:, None, None]
    lu, b, c = (Placed(ctx, times_power(each, shifts), layout) for each in (a, a @ x, up @ x))
    pivots, info = (Placed(ctx, poison(shape, "int32"), layout) for shape in [(7, n), 7])
    batched.getrf(ctx, lu.batch, pivots.batch, info.batch)
    batched.getrs(ctx, lu.batch, pivots.batch, b.batch)
    batched.trsm(ctx, lu.batch, c.batch, lower=False)
    ctx.synchronize()
    assert not info.read().any()
    assert_exact(np.array([b.read(), c.read()]), x)


@cases.small_sizes_every_dtype
def test_some_columns_are_subnormal(n, dtype):
    order, low, up = exact_factors(n, dtype)
    a, x, limits = (low @ up)[order], whole_numbers((n, 2), dtype), np.finfo(dtype)
    columns = np.where(np.arange(n) % 3 == np.arange(3)[:, None, None], limits.minexp - 12, 0)
    size = limits.minexp // 2
    found = solvers.solve(times_power(a, columns), times_power(a @ x, size))
    assert_exact(times_power(found, columns.mT - size), x)
    lu, _ = solvers.lu_factor(times_power(a, columns))
    assert_exact(np.tril(lu, -1) + times_power(np.triu(lu), -columns), np.tril(low, -1) + up)


@cases.small_sizes_every_dtype
def test_the_last_rows_are_subnormal_or_their_squares_are(n, dtype):
    order, low, up = exact_factors(n, dtype)
    a, x, least = low @ up, whole_numbers((n, 2), dtype), np.finfo(dtype).minexp
    rows = np.where(np.arange(n)[:, None] < n // 2, 0, [[[least - 12]], [[least * 2 // 3]]])
    a, b = (times_power(each, rows)[:, order] for each in (a, a @ x))
    assert_exact(solvers.solve(a, b), x)


@cases.every_dtype
def test_a_column_that_spans_the_range_keeps_its_small_entries(dtype):
    big = np.finfo(dtype).max ** 0.8
    a = np.array([np.diag([1, 1, 1 / big]), np.diag([1, 1 / big, big])], dtype)
    a[:, 1, 2] = big, 1 / big
    lu, _ = solvers.lu_factor(a)
    np.testing.assert_allclose(lu, a, rtol=4 * np.finfo(dtype).eps)


@cases.small_sizes_every_dtype
def test_a_subnormal_pivot_below_a_zero_is_found(n, dtype):
    a = np.roll(np.eye(n, dtype=dtype), 1, 0) * (np.finfo(dtype).tiny / 64)
    assert_exact(solvers.solve(np.array([a, a]), a[:, :2]), np.eye(n, 2))


@cases.small_sizes_every_dtype
def test_a_singular_subnormal_matrix_is_found_singular(n, dtype):
    a = np.full((2, n, n), np.finfo(dtype).tiny / 3, dtype)
    a[1, :, 0] = 0
    assert solvers.solve(a, a[..., :2], return_info=True)[1].tolist() == [2, 1]


def dense(count, n, dtype):
    """Well conditioned, with no exact step. Odd ones have zeros all along the diagonal."""
    a = np.eye(n) + (1 + matrices.normal((count, n, n), dtype)) / (4 * n)
    a[1::2] = np.roll(a[1::2], 1, 1) * (1 - np.eye(n))
    return a.astype(dtype)


def tiny_cases(n, dtype):
    """Exponents for the columns of six matrices, and for those of their two right-hand sides."""
    limits = np.finfo(dtype)
    deep, small = limits.minexp - limits.nmant + 11, limits.minexp // 2
    some = np.where(np.arange(n) % 2, deep, small)
    of_a = [np.broadcast_to(each, (1, n)) for each in (deep, deep, small, 0, some, deep + 12)]
    of_b = [(deep, deep), (deep, small), (deep, small), (0, 0), (deep, small), (deep + 12, deep)]
    return np.array(of_a), np.array(of_b)[:, None]


def assert_solves(solve, a, b, of_a, of_b, matrix_of=lambda a: a):
    """As it does the same system without those powers of two, and so rightly."""
    plain_a, plain_b = times_power(a, -of_a), times_power(b, -of_b)
    x = times_power(solve(a, b), of_a.mT - of_b)
    assert_exact(x, solve(plain_a, plain_b))
    exact = np.linalg.solve(matrix_of(plain_a.astype(complex)), plain_b)
    ratios.assert_passes(ratios.forward(x, exact, np.sqrt(a.shape[-1])))


@cases.small_sizes_every_dtype
def test_a_dense_subnormal_system_loses_nothing(n, dtype):
    of_a, of_b = tiny_cases(n, dtype)
    a, b = times_power(dense(6, n, dtype), of_a), matrices.normal((6, n, 2), dtype, 1)
    b[::2, 0] = 0
    b = times_power(b, of_b)
    assert_solves(solvers.solve, a, b, of_a, of_b)
    for i in 1, 4:
        assert_solves(solvers.solve, a[i], b[i], of_a[i], of_b[i])
    assert_solves(solvers.solve, a[0], b[:3], of_a[0], of_b[:3])


@cases.small_sizes
def test_a_subnormal_system_with_one_right_hand_side_or_with_many(n, dtype):
    of_a, of_b = tiny_cases(n, dtype)
    a = times_power(dense(6, n, dtype), of_a)
    for nrhs in 1, 70:
        of_each = np.tile(of_b, 35)[..., :nrhs]
        b = times_power(matrices.normal((6, n, nrhs), dtype, 1), of_each)
        assert_solves(solvers.solve, a, b, of_a, of_each)


@cases.small_sizes_every_dtype
@cases.looping("trans", "NC")
def test_substitution_with_a_subnormal_right_hand_side_loses_nothing(trans, n, dtype):
    of_a, of_b = (np.delete(each, 4, 0) for each in tiny_cases(n, dtype))
    up, low = times_power(np.triu(dense(1, n, dtype)), of_a), np.tril(dense(1, n, dtype), -1)
    b, pivots = times_power(matrices.normal((5, n, 2), dtype, 1), of_b), np.full((5, n), n, "int32")
    assert_solves(
        lambda u, b: solvers.lu_solve(low + u, pivots, b, trans=trans),
        *(up, b, of_a, of_b),
        # Each row in turn trades with the last.
        lambda u: ratios.transposed(np.roll((low + np.eye(n)) @ u, -1, 1), trans),
    )
    assert_solves(
        lambda u, b: solvers.solve_triangular(u, b, lower=False, trans=trans),
        *(up, b, of_a, of_b),
        lambda u: ratios.transposed(u, trans),
    )


@cases.small_sizes
def test_a_subnormal_neighbour_changes_not_one_bit(n, dtype):
    a, b = dense(6, n, dtype), matrices.normal((6, n, 2), dtype, 1)
    tiny_a, tiny_b = map(times_power, (a, b), tiny_cases(n, dtype))
    assert solvers.solve(tiny_a, tiny_b)[3].tobytes() == solvers.solve(a, b)[3].tobytes()
    assert solvers.qr(tiny_a).Q[3].tobytes() == solvers.qr(a).Q[3].tobytes()


@cases.cheap_targets
def test_a_pivot_that_would_round_to_zero_is_not_a_failure():
    a = times_power(np.float32([[[3, 1], [2, 1]]] * 2), -149)
    np.testing.assert_allclose(solvers.solve(a, a[0, :, 0] + a[0, :, 1]), 1, rtol=1e-6)


@cases.small_sizes
@cases.looping("shape", [cases.square, cases.tall, cases.wide])
def test_q_of_subnormal_columns_is_that_of_the_scaled_matrix(shape, n, dtype):
    (m, n), limits = shape(n), np.finfo(dtype)
    shifts = tiny_cases(n, dtype)[0][[0, 1, 4]]
    a = times_power(dense(3, max(m, n), dtype)[:, :m, :n] + 2 * np.eye(m, n, dtype=dtype), shifts)
    (q, r), (h, tau) = solvers.qr(a), solvers.geqrf(a)
    plain_q, plain_r = solvers.qr(times_power(a, -shifts))
    assert_exact(np.array([q, solvers.orgqr(h, tau)]), plain_q)
    k, allowed = min(m, n), 30 * times_power(np.full(shifts.shape, limits.eps), shifts)
    for found in r[..., :k], np.triu(h[:, :k, :k]):
        error = abs(found - times_power(plain_r, shifts)[..., :k])
        assert (error <= allowed[..., :k] + 2 * limits.smallest_subnormal).all()


def overflowing(m, n, dtype, row, column):
    """Identities. The first is sound, and the first step on the second overflows at that place."""
    a = np.array([np.eye(m, n)] * 2, dtype)
    a[1, row, 0], a[1, 0, column], a[1, row, column] = 1, 0.75, -0.75
    a[1, :, column] *= np.finfo(dtype).max
    return a


@cases.small_sizes_every_dtype
def test_overflow_in_elimination_is_a_failure(n, dtype):
    b = np.ones((2, n, 2), dtype)
    for row, column in [(1, 1), (1, n - 1), (n - 1, 1), (n - 1, n - 1)]:
        a = overflowing(n, n, dtype, row, column)
        x, info = solvers.solve(a, b, return_info=True)
        assert info.tolist() == [0, -1]
        np.testing.assert_array_equal(x, [b[0], b[1] * np.nan])
        assert solvers.lu_factor(a, return_info=True)[1].tolist() == [0, -1]
        with pytest.raises(solvers.LinAlgError):
            solvers.solve(a[1], b[1])


@cases.small_sizes
@cases.looping("shape", [cases.tall, cases.wide])
def test_overflow_off_the_diagonal_of_a_rectangle_is_a_failure(shape, n, dtype):
    m, n = shape(n)
    a = overflowing(m, n, dtype, m - 1, n - 1)
    (lu, _), info = solvers.lu_factor(a, return_info=True)
    assert info.tolist() == [0, -1]
    np.testing.assert_array_equal(lu, [a[0], a[0] * np.nan])


@pytest.mark.targets("cpu-vendor", "emulated-vendor")
def test_overflow_that_a_vendor_turns_into_a_zero_pivot(ctx, monkeypatch):
    """cuSOLVER's getrf does so on a large matrix."""
    vendor, getrf = ctx._engine.vendor, ctx._engine.vendor.getrf

    def passing_over_nan(queue, a, pivots, **options):
        getrf(queue, a, pivots, **options)
        ctx._engine.passes(queue).fill(a.diagonal[1:, -1:], 0)

    monkeypatch.setattr(vendor, "getrf", passing_over_nan)
    a = overflowing(3, 3, "float32", 1, 2)
    assert solvers.lu_factor(a, return_info=True)[1].tolist() == [0, -1]


@cases.cheap_targets
@cases.looping("count", [1, 50])
def test_overflow_with_one_right_hand_side(count):
    a = np.tile(np.float32([[2e38, 3e38], [2e38, -3e38]]), (count, 1, 1))
    assert (solvers.solve(a, np.float32([2e38, 0]), return_info=True)[1] == -1).all()


def qr_ratios_at_the_top(shape, dtype, later):
    """The first column's norm is 0.9 of the largest number, or 1. The others' are `later`, or 1."""
    a, limits = matrices.normal((4, *shape), dtype), np.finfo(dtype)
    a[:, 0] = 3 * np.sqrt(shape[0])  # With these entries a reflection overshoots the most.
    a /= np.linalg.norm(a, axis=1, keepdims=True)
    a[..., 0] *= 0.9
    a[..., 1:] *= later
    shifts = np.zeros((4, 1, shape[1]), int)
    shifts[0] = shifts[1, :, 0] = shifts[2, :, -1] = limits.maxexp
    (q, r), (h, tau) = (factor(times_power(a, shifts)) for factor in (solvers.qr, solvers.geqrf))
    r, h = times_power(r, -shifts), np.tril(h, -1) + times_power(np.triu(h), -shifts)
    k, finite = min(shape), [np.isfinite(each).all((1, 2)) for each in (r, h)]
    found = ratios.qr(a, q, r), ratios.qr(a, solvers.orgqr(h, tau), np.triu(h[:, :k]))
    return np.array(found), np.array(finite)


@cases.small_sizes
@cases.looping("shape", [cases.square, cases.tall, cases.wide])
def test_qr_at_the_top(shape, n, dtype):
    """Past half of the largest number, a GPU's own kernels may overflow, for all to see."""
    ratios.assert_passes(qr_ratios_at_the_top(shape(n), dtype, 0.45)[0])
    found, finite = qr_ratios_at_the_top(shape(n), dtype, 0.9)
    ratios.assert_passes(found[finite])


@cases.cheap_targets
@cases.every_size_once
@cases.looping("shape", [cases.square, cases.tall, cases.wide])
def test_qr_holds_wherever_r_can_be_represented(shape, n, dtype):
    ratios.assert_passes(qr_ratios_at_the_top(shape(n), dtype, 0.9)[0])


@cases.small_sizes
def test_qr_and_eigh_of_subnormal_matrices(n, dtype):
    """Q and V keep every digit. R and w keep those that there is room for."""
    lost = 4
    shift = np.finfo(dtype).minexp - lost
    a = times_power(matrices.hermitian(n, dtype, ("normal", "rank one", "tridiagonal")), shift)
    plain, (q, r), (w, v) = times_power(a, -shift), solvers.qr(a), solvers.eigh(a)
    ratios.assert_passes(ratios.orthogonality(np.array([q, v])))
    ratios.assert_passes(ratios.qr(plain, q, times_power(r, -shift)) / 2**lost)
    ratios.assert_passes(ratios.eigh(plain, times_power(w, -shift), v) / 2**lost)


@cases.small_sizes
@cases.looping("driver", [None, "gels", "gelsd"])
def test_lstsq_from_end_to_end(driver, n, dtype):
    (m, _), (order, low, up) = cases.tall(n), exact_factors(n, dtype)
    a, x = np.pad((low @ up)[order], [(0, m - n), (0, 0)]), whole_numbers((n, 2), dtype)
    shifts = ends(dtype)[:, None, None]
    found, _, rank, _ = solvers.lstsq(*(times_power(y, shifts) for y in (a, a @ x)), driver=driver)
    assert (rank == n).all()
    ratios.assert_passes(ratios.lstsq(a[None], (a @ x)[None], found))


@cases.small_sizes
@cases.looping("driver", [None, "gels", "gelsd"])
def test_a_residual_far_below_b_is_kept(driver, n, dtype):
    m, limits = cases.tall(n)[0], np.finfo(dtype)
    a = np.array([np.eye(m, n)] * 2, dtype)
    a[1, n - 1] *= driver == "gels"  # Lost rank, where that is allowed.
    b = np.zeros((2, m, 2), dtype)
    small = np.array([1, limits.tiny**0.3], limits.dtype)
    b[:, 0], b[:, n - 1], b[:, -1] = small * limits.max**0.7, 4 * small, 3 * small
    squares = solvers.lstsq(a, b, driver=driver)[1]
    expected = np.outer([9, 9 if driver == "gels" else 25], small**2)
    np.testing.assert_allclose(squares, expected, rtol=8 * limits.eps)


@cases.cheap_targets
def test_singular_values_that_span_the_range_are_right_beside_the_largest():
    a, b = np.diag(np.float32([1e20, 1e-25])), np.float32([[1e20], [1e-25]])
    x, _, _, s = solvers.lstsq(a, b, rcond=0, driver="gelsd")
    ratios.assert_passes(ratios.singular_values(a, s))
    ratios.assert_passes(ratios.lstsq(a, b, x))


def of_wild_scales(shape, dtype, seed):
    """Scaled from end to end: as a whole, by rows, by columns and by entries, in turn."""
    rng, limits = np.random.default_rng(seed), np.finfo(dtype)
    choices = np.rint(np.array([-1.1, -1, -0.86, -0.55, -0.2, 0, 0.2, 0.55, 0.86]) * limits.maxexp)
    shifts = rng.choice([*choices, limits.maxexp - 4], shape).astype(int)
    shifts[0::4], shifts[1::4] = shifts[0::4, :1, :1], shifts[1::4, :, :1]
    shifts[2::4] = shifts[2::4, :1]
    return times_power(matrices.normal(shape, dtype, rng), shifts)


@cases.small_sizes
def test_whatever_the_scales_a_finite_solution_is_one_of_a_nearby_system(n, dtype):
    """Nothing is asked of a number beyond the last place of the smallest normal one."""
    a, b = of_wild_scales((200, n, n), dtype, 0), of_wild_scales((200, n, 2), dtype, 1)
    tiny, unit = float(np.finfo(dtype).tiny), n * float(np.finfo(dtype).eps)
    for matrix, x in [
        (a, solvers.solve(a, b, check=False)),
        (np.triu(a), solvers.solve_triangular(a, b, lower=False, check=False)),
    ]:
        finite = np.isfinite(x).all((1, 2))
        assert finite.sum() > 20
        matrix, x = matrix[finite].astype(complex), x[finite].astype(complex)
        size = (abs(matrix).max((1, 2))[:, None] + tiny) * (abs(x).max(1) + tiny) + tiny
        ratios.assert_passes(abs(b[finite] - matrix @ x).max(1) / (size * unit))


OF_ANY_ORDER = [
    test_solve_and_lu_factor_from_end_to_end,
    test_one_matrix_alone_from_end_to_end,
    test_substitution_from_end_to_end,
    test_some_columns_are_subnormal,
    test_the_last_rows_are_subnormal_or_their_squares_are,
    test_a_subnormal_pivot_below_a_zero_is_found,
    test_a_singular_subnormal_matrix_is_found_singular,
    test_a_dense_subnormal_system_loses_nothing,
    test_a_subnormal_system_with_one_right_hand_side_or_with_many,
    test_substitution_with_a_subnormal_right_hand_side_loses_nothing,
    test_a_subnormal_neighbour_changes_not_one_bit,
    test_overflow_in_elimination_is_a_failure,
    test_qr_and_eigh_of_subnormal_matrices,
]
OF_ANY_SHAPE = [
    test_overflow_off_the_diagonal_of_a_rectangle_is_a_failure,
    test_qr_at_the_top,
    test_q_of_subnormal_columns_is_that_of_the_scaled_matrix,
    test_lstsq_from_end_to_end,
    test_a_residual_far_below_b_is_kept,
]


@pytest.mark.slow
@pytest.mark.targets("cpu", "cpu-vendor", "cuda", "cuda-vendor")
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("test", OF_ANY_ORDER + OF_ANY_SHAPE)
def test_a_large_size(test, dtype):
    test(n=cases.LARGE, dtype=dtype)


@pytest.mark.slow
@pytest.mark.targets("emulated", "emulated-vendor")
@pytest.mark.parametrize(
    "test",
    [
        test_some_columns_are_subnormal,
        test_a_dense_subnormal_system_loses_nothing,
        test_substitution_with_a_subnormal_right_hand_side_loses_nothing,
        test_q_of_subnormal_columns_is_that_of_the_scaled_matrix,
    ],
)
def test_a_large_size_in_emulation(test):
    test(n=cases.LARGE, dtype="complex64")


@pytest.mark.slow
@pytest.mark.targets("cuda", "cuda-vendor")
@pytest.mark.parametrize(("n", "dtype"), [(48, "float32"), (600, "float64"), (600, "complex64")])
@pytest.mark.parametrize("test", OF_ANY_ORDER)
def test_where_a_gpu_changes_its_method(test, n, dtype):
    test(n=n, dtype=dtype)
