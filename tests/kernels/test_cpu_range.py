"""The ends of the range in every family of the CPU's kernels, chosen by the planner or not."""

import numpy as np
import pytest

import solvers
from solvers.planning import cpu
from tests import matrices, ratios
from tests.kernels.test_cpu import BLOCKED, FAMILIES, using
from tests.linalg import cases, test_cholesky, test_inverse
from tests.linalg import test_range as ends


@cases.every_dtype
@pytest.mark.parametrize("family", FAMILIES)
def test_every_operation(monkeypatch, family, dtype):
    monkeypatch.setattr(cpu, "_CHUNK_BYTES", 2000)
    with using(family):
        for test in ends.OF_ANY_ORDER + ends.OF_ANY_SHAPE:
            test(n=cases.GROUP, dtype=dtype)
        ends.test_qr_holds_wherever_r_can_be_represented(n=cases.GROUP, dtype=dtype)
        test_inverse.check_range(cases.GROUP, dtype)
        test_inverse.check_failures(cases.GROUP, dtype)
        test_cholesky.check_failures(cases.GROUP, dtype)
        test_cholesky.check_all(matrices.definite(cases.GROUP, dtype))
        ends.test_overflow_with_one_right_hand_side()
        ends.test_a_subnormal_system_with_one_right_hand_side_or_with_many(cases.TINY, dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("family", BLOCKED)
def test_the_blocked_solve(family, dtype):
    with using(family):
        ends.test_one_matrix_alone_from_end_to_end(n=50, dtype=dtype)
        ends.test_the_last_rows_are_subnormal_or_their_squares_are(n=50, dtype=dtype)
        ends.test_a_dense_subnormal_system_loses_nothing(n=50, dtype=dtype)
        a = ends.overflowing(50, 50, dtype, 1, 49)
        assert solvers.solve(a, a[0], return_info=True)[1].tolist() == [0, -1]


def test_ordinary_and_singular_matrices_are_left_to_lapack(monkeypatch):
    monkeypatch.delattr(cpu._WithFallback, "_solve_again")
    a = matrices.general(20, 20, "complex64")
    with using("lapack"):
        ratios.assert_passes(ratios.lu(a, *solvers.lu_factor(a, check=False)))


@pytest.mark.parametrize("family", FAMILIES)
def test_an_extreme_neighbour_changes_not_one_bit(family):
    a = matrices.normal((8, 9, 9), "float32")
    others = np.where(np.arange(8)[:, None, None] % 2, a * np.float32(1e-40), a)
    others[1] = 3e38 * np.sign(a[1])
    with using(family):
        for function in (solvers.geqrf, lambda a: solvers.lu_factor(a, check=False)):
            assert function(others)[0][::2].tobytes() == function(a)[0][::2].tobytes()
