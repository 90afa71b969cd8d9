"""Dask arrays, in this process and on a cluster of worker processes."""

import numpy as np
import pytest

import solvers
from tests.gradients.cases import normal

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def everything(a, b):
    (w, v), definite = solvers.eigh(a), a + 9 * np.eye(3)
    return [
        *solvers.qr(a), solvers.qr(a, "r"), w, abs(v), solvers.eigvalsh(a),
        *solvers.solve(a, b, return_info=True), solvers.solve(a, [1, 2, 3], left=False),
        *solvers.lstsq(a[..., :2], b, driver="gelsd"), *solvers.lstsq(a, b),
        solvers.lu_solve(*solvers.lu_factor(a), b), solvers.ormqr(*solvers.geqrf(a), b),
        solvers.cho_solve(solvers.cholesky(definite), b), solvers.inv(a),
        solvers.solve(definite, b, assume_a="pos"), solvers.det(a), *solvers.slogdet(a),
        *solvers.svd(b), solvers.svdvals(a), *solvers.polar(b, "left"), solvers.cond(a, 1),
        solvers.pinv(b, rtol=solvers.svdvals(b)[..., 0] / 100), solvers.matrix_rank(a),
        solvers.sqrtmh(definite), solvers.logmh(a, floor=0.5), solvers.expmh(a, UPLO="U"),
        solvers.powmh(definite, -0.5), solvers.eigvalsh(b @ b.conj().swapaxes(-1, -2), b=definite),
        solvers.expm(a), solvers.eigvals(a), abs(solvers.eig(a).eigenvectors),
        abs(solvers.eigh(a, b=np.diag([1, 2, 3])).eigenvectors),
    ]  # fmt: skip


def assert_same(lazy, expected):
    assert all(isinstance(x, da.Array) for x in lazy)
    for promise, found, values in zip(lazy, dask.compute(*lazy), expected, strict=True):
        assert (promise.shape, promise.dtype) == (values.shape, values.dtype)
        np.testing.assert_allclose(found, values, rtol=1e-9, atol=1e-9, strict=True)


def chunked(dtype=np.float64):
    """The chunks of the two differ, and each is broadcast along an axis."""
    a, b = normal(3, 1, 5, 3, 3, dtype=dtype), normal(2, 5, 3, 2, dtype=dtype)
    return (a, b), (da.from_array(a, (2, 1, 2, 3, 3)), da.from_array(b, (1, 3, 3, 2)))


def test_results_are_those_of_the_whole():
    whole, lazy = chunked(np.complex128)
    assert_same(everything(*lazy), everything(*whole))
    assert_same(solvers.qr(lazy[0][0, 0, 0]), solvers.qr(whole[0][0, 0, 0]))
    assert solvers.explain(solvers.qr, lazy[0]) == solvers.explain(solvers.qr, whole[0][:, 0, 0])


def test_nothing_runs_until_asked_and_each_chunk_is_factored_once(monkeypatch):
    from solvers.interop import dask as transform

    shapes, run = [], transform.run
    monkeypatch.setattr(transform, "run", lambda *x: shapes.append(x[1][0].shape) or run(*x))
    q, r = solvers.qr(da.from_array(normal(5, 3, 3), (2, 3, 3)))
    assert (shapes, q.chunks) == ([], ((2, 2, 1), (3,), (3,)))
    dask.compute(q, r)
    assert sorted(shapes) == [(1, 3, 3), (2, 3, 3), (2, 3, 3)]


def test_gradients():
    def gradients(a, b):
        wide, x, fit = a[..., :2, :], solvers.solve(a, b), solvers.lstsq(a[..., :2], b)
        w, v = solvers.eigh(a)
        return [
            solvers.qr_grad(wide, *solvers.qr(wide), wide[..., :2], None),
            solvers.qr_grad(wide, *solvers.qr(wide), None, wide),
            solvers.eigh_grad(w, v, w, a @ v),
            *solvers.solve_grad(a, b, x, x),
            *solvers.solve_grad(a, b, x, None),
            *solvers.lstsq_grad(a[..., :2], b, fit.solution, fit.solution, fit.residuals),
        ]

    whole, lazy = chunked(np.complex128)
    assert_same(gradients(*lazy), gradients(*whole))


def singular():
    a = normal(4, 6, 2, 2)
    a[3, 4] = a[3, 5] = 1
    return solvers.solve(da.from_array(a, (2, 3, 2, 2)), np.ones(2))


def assert_names_the_failure(lazy):
    with pytest.raises(solvers.LinAlgError, match=r"index \(3, 4\) is singular") as caught:
        lazy.compute()
    assert (caught.value.indices.tolist(), caught.value.info.tolist()) == ([22, 23], [2, 2])


def test_a_failure_is_raised_on_compute_with_its_place_in_the_whole():
    assert_names_the_failure(singular())


def test_what_cannot_be_done_is_refused_at_once():
    a = da.ones((4, 4, 4), chunks=(2, 4, 4))
    with pytest.raises(ValueError, match=r"rechunk\(\{-2: -1, -1: -1\}\)"):
        solvers.qr(a.rechunk(2))
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        solvers.qr(a[a[:, 0, 0] > 0])
    with pytest.raises(solvers.LinAlgError, match="square"):
        solvers.eigh(a[..., :3])


@pytest.mark.slow
def test_on_a_cluster():
    distributed = pytest.importorskip("distributed")
    whole, lazy = chunked()
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
        dask.config.set(scheduler=client),
    ):
        assert_same(everything(*lazy), everything(*whole))
        assert_names_the_failure(singular())
        used = client.run(lambda: "solvers.interop.dask" in __import__("sys").modules)
    assert list(used.values()) == [True, True]
