"""geqrf, orgqr and ormqr, each against LAPACK's packing rather than against the others."""

import numpy as np
import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases

pytestmark = pytest.mark.usefixtures("ctx")

KINDS = ("random", "diagonal", "tiny", "huge", "very ill", "zero first column", "zero")


def reflectors(m, n, dtype):
    return matrices.packed_qr(matrices.general(m, n, dtype, KINDS))


def check_geqrf(m, n, dtype):
    a = matrices.general(m, n, dtype, KINDS if n > 100 else matrices.GENERAL)
    h, tau = solvers.geqrf(a)
    assert h.dtype == tau.dtype == dtype
    ratios.assert_passes(ratios.geqrf(a, h, tau))


def check_orgqr(h, tau, mode):
    m, n = h.shape[1:]
    q = solvers.orgqr(h, tau, mode=mode)
    assert q.dtype == h.dtype
    exact = ratios.explicit_q(h, tau, m if mode == "complete" else min(m, n))
    ratios.assert_passes(ratios.forward(q, exact, m))
    ratios.assert_passes(ratios.orthogonality(q))


def check_ormqr(h, tau, left, trans, width=cases.NRHS):
    shape = (h.shape[1], width) if left else (width, h.shape[1])
    c = matrices.general(*shape, h.dtype, ("tiny", "normal", "huge"), count=len(h))
    result = solvers.ormqr(h, tau, c, left=left, trans=trans)
    assert (result.shape, result.dtype) == (c.shape, c.dtype)
    ratios.assert_passes(ratios.ormqr(h, tau, c, result, left=left, trans=trans))


@cases.every_dtype_once
def test_geqrf(n, dtype):
    check_geqrf(*cases.tall(n), dtype)


@cases.every_size_once
def test_geqrf_of_wide_matrices(n, dtype):
    check_geqrf(*cases.wide(n), dtype)


@cases.every_dtype_once
def test_geqrf_gives_lapacks_own_numbers(n, dtype):
    a = matrices.general(*cases.tall(n), dtype, ("random",), count=4)
    h, tau = solvers.geqrf(a)
    exact_h, exact_tau = matrices.packed_qr(a)
    ratios.assert_passes(ratios.forward(h, exact_h, n))
    ratios.assert_passes(ratios.forward(tau[:, None], exact_tau[:, None], n))


@cases.every_dtype_once
def test_orgqr(n, dtype):
    check_orgqr(*reflectors(*cases.tall(n), dtype), "reduced")


@cases.every_size_once
def test_orgqr_complete(n, dtype):
    check_orgqr(*reflectors(*cases.tall(n), dtype), "complete")


@cases.every_dtype_once
@pytest.mark.parametrize(("left", "trans"), [(True, "N"), (False, "C")])
def test_ormqr(left, trans, n, dtype):
    check_ormqr(*reflectors(*cases.tall(n), dtype), left, trans)


@cases.small_sizes
@cases.looping(("left", "trans"), [(True, "C"), (False, "N")])
def test_ormqr_the_other_way(left, trans, n, dtype):
    check_ormqr(*reflectors(*cases.tall(n), dtype), left, trans)


@cases.looping("left", [True, False])
def test_ormqr_transposes_real_input(left):
    check_ormqr(*reflectors(*cases.tall(cases.TINY), "float32"), left, "T")


@cases.cheap_targets
@cases.every_dtype
@cases.looping("shape", [(1, 1), (6, 1), (1, 6), (5, 5), (9, 4), (4, 9)])
def test_every_shape_and_option(shape, dtype):
    check_geqrf(*shape, dtype)
    h, tau = reflectors(*shape, dtype)
    for mode in ("reduced", "complete"):
        check_orgqr(h, tau, mode)
    for left in (True, False):
        for trans in "NC":
            check_ormqr(h, tau, left, trans, width=7)


@cases.small_sizes
def test_fewer_reflectors_than_columns(n, dtype):
    h, tau = reflectors(*cases.tall(n), dtype)
    check_orgqr(h, tau[:, :-1], "complete")
    check_ormqr(h, tau[:, :-1], True, "N")


@cases.every_size_once
def test_r_is_not_read(n, dtype):
    h, tau = reflectors(*cases.tall(n), dtype)
    h[:, *np.triu_indices(n)] = np.nan
    check_orgqr(h, tau, "reduced")
    check_ormqr(h, tau, True, "N")


@cases.every_size_once
@cases.looping("value", [np.nan, np.inf])
def test_a_tau_that_is_not_finite_spoils_its_matrix_alone_and_hangs_nothing(value, n, dtype):
    h, tau = matrices.packed_qr(matrices.normal((3, *cases.tall(n)), dtype))
    h, tau, c = h.copy(), tau.copy(), matrices.right_sides(h, cases.NRHS)
    h[0], tau[:2] = value, value
    q, product = solvers.orgqr(h, tau), solvers.ormqr(h, tau, c)
    assert not np.isfinite(q[:2, 0]).any()
    assert not np.isfinite(product[:2]).any()
    ratios.assert_passes(ratios.orthogonality(q[2:]))
    ratios.assert_passes(ratios.ormqr(h[2:], tau[2:], c[2:], product[2:]))
