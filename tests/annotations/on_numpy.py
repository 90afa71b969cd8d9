"""What a type checker must see. A line that it must refuse is marked, and a needless mark fails."""

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import solvers
from solvers import Array, Batch, Context, EighResult, LstsqResult, QRResult, batched

Plain = np.ndarray[Any, np.dtype[Any]]


def kinds(a: NDArray[np.float32], own: Array) -> None:
    assert_type(solvers.inv(a), Plain)
    assert_type(solvers.det([[1.0]]), Plain)
    assert_type(solvers.solve(a, [1.0, 2.0]), Plain)
    assert_type(solvers.cholesky(own), Array)
    assert_type(solvers.solve(a, own), Array)
    assert_type(solvers.solve_grad(own, own, own, None), tuple[Array, Array])


def named_results(a: Array) -> None:
    q, r = solvers.qr(a)
    assert_type((q, r), tuple[Array, Array])
    assert_type(solvers.eigh(a).eigenvalues, Array)
    assert_type(solvers.slogdet(a).logabsdet, Array)
    assert_type(solvers.lstsq(a, a).rank, Array)
    assert_type(solvers.lu_solve(*solvers.lu_factor(a), a), Array)
    assert_type(solvers.geqrf(a).tau, Array)
    assert_type(solvers.svd(a, full_matrices=False), solvers.SVDResult[Array])
    assert_type(solvers.svd(a, compute_uv=False), Array)
    assert_type(solvers.svd(a, compute_uv=False, return_info=True), tuple[Array, Array])
    assert_type(solvers.polar(a, "left").p, Array)
    assert_type((solvers.pinv(a, rtol=a), solvers.cond(a, "fro")), tuple[Array, Array])
    assert_type(solvers.eigh(a, b=a).eigenvectors, Array)
    assert_type((solvers.powmh(a, 2), solvers.logmh(a, floor=1e-6)), tuple[Array, Array])
    assert_type(solvers.sqrtmh(a, return_info=True), tuple[Array, Array])
    assert_type(solvers.eig(a), solvers.EigResult[Array])
    assert_type((solvers.eigvals(a), solvers.expm(a)), tuple[Array, Array])
    print(solvers.eigh(a).eigenvalue)  # type: ignore


def without_its_kind(a: Array) -> QRResult:
    return solvers.qr(a)


def forms(a: Array, chosen: bool) -> None:
    assert_type(solvers.qr(a, "complete"), QRResult[Array])
    assert_type(solvers.qr(a, mode="r"), Array)
    assert_type(solvers.solve(a, a, return_info=False), Array)
    assert_type(solvers.solve(a, a, return_info=True), tuple[Array, Array])
    assert_type(solvers.inv(a, return_info=chosen), Array | tuple[Array, Array])
    assert_type(solvers.eigh(a, return_info=True), tuple[EighResult[Array], Array])
    assert_type(solvers.lstsq(a, a, 1e-3, return_info=True), tuple[LstsqResult[Array], Array])


def mistakes(a: Array, context: Context, batch: Batch) -> None:
    solvers.qr(a, mode="economic")  # type: ignore
    solvers.eigh(a, UPLO="lower")  # type: ignore
    solvers.eigh(a, uplo="L")  # type: ignore
    solvers.solve(a, a, assume_a="sym")  # type: ignore
    solvers.lstsq(a, a, driver="gesdd")  # type: ignore
    solvers.solve_triangular(a, a)  # type: ignore
    solvers.det(None)  # type: ignore
    batched.getrs(context, batch, batch, batch, trans="H")  # type: ignore
