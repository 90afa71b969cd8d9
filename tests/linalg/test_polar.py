"""polar and nearest_rotation."""

import numpy as np
import pytest

import solvers
from tests import matrices, ratios
from tests.linalg import cases

pytestmark = pytest.mark.usefixtures("ctx")


def rotations(count, n, seed):
    q = np.linalg.qr(matrices.normal((count, n, n), "float64", seed)).Q
    q[..., 0] *= np.linalg.det(q)[:, None]
    return q


@cases.every_dtype_once
@cases.looping("shape", [cases.square, cases.tall, cases.wide])
@cases.looping("side", ["right", "left"])
def test_polar_at_any_rank_and_scale(side, shape, n, dtype):
    a = matrices.general(*shape(n), dtype)
    ratios.assert_passes(ratios.polar(a, *solvers.polar(a, side), side=side))


@pytest.mark.parametrize(
    ("n", "dtype"), [(1, "float64"), (2, "float32"), (3, "float32"), (cases.GROUP, "float64")]
)
def test_nearest_rotation_at_any_rank_and_scale(n, dtype):
    a = matrices.general(n, n, dtype, count=40)
    a = np.concatenate([a, -a, a[:, ::-1]])
    ratios.assert_passes(ratios.nearest_rotation(a, solvers.nearest_rotation(a)))


@pytest.mark.slow
def test_a_large_rotation():
    a = matrices.general(cases.LARGE, cases.LARGE, "float64", ("normal",), count=1)
    for each in (a, a * np.sign(np.arange(cases.LARGE) - 0.5)):
        ratios.assert_passes(ratios.nearest_rotation(each, solvers.nearest_rotation(each)))


@cases.looping("values", [(4, 2, -1), (4, 2, 0), (1, 1, 0), (1, 1, 1)])
def test_reflected_and_planar_input_gives_the_known_rotation(values):
    p, q = rotations(50, 3, 1), rotations(50, 3, 2)
    found = solvers.nearest_rotation(np.float32(p @ np.diag(values) @ q))
    np.testing.assert_allclose(found, p @ q, atol=5e-6)


def test_a_rotation_that_is_not_finite_fails_alone():
    a = np.float32(rotations(3, 3, 0))
    a[1, 0, 2] = np.inf
    r, info = solvers.nearest_rotation(a, return_info=True)
    assert info.tolist() == [0, -1, 0] and np.isnan(r[1]).all()
    np.testing.assert_allclose(r[::2], a[::2], atol=1e-6)
    with pytest.raises(solvers.LinAlgError, match=r"nearest_rotation: .* 1 contains NaN or Inf"):
        solvers.nearest_rotation(a)


def test_empty_matrices():
    assert solvers.nearest_rotation(np.ones((2, 0, 0))).shape == (2, 0, 0)
    u, p = solvers.polar(np.ones((2, 0, 3)))
    assert u.shape == (2, 0, 3)
    np.testing.assert_array_equal(p, np.zeros((2, 3, 3)), strict=True)


@cases.one_path_a_device
def test_bad_arguments():
    with pytest.raises(TypeError, match="a rotation is real"):
        solvers.nearest_rotation(np.eye(3, dtype=complex))
    with pytest.raises(solvers.LinAlgError, match="use polar"):
        solvers.nearest_rotation(np.ones((3, 2)))
    with pytest.raises(ValueError, match="side must be one of 'right', 'left'"):
        solvers.polar(np.eye(3), "top")
