import concurrent.futures
import importlib

import numpy as np
import pytest

import solvers
from solvers.acceleration.router import SERVED
from tests.acceleration.calls import (
    alike_on_a_gpu,
    assert_alike,
    both,
    conditioned,
    in_order,
    outcomes,
    spoiled,
)
from tests.linalg import cases
from tests.processes import run_python

pytestmark = pytest.mark.gpu

FUNCTIONS = {
    "cholesky": lambda linalg, a: linalg.cholesky(a),
    "inv": lambda linalg, a: linalg.inv(a),
    "det": lambda linalg, a: linalg.det(a),
    "slogdet": lambda linalg, a: linalg.slogdet(a),
    "solve": lambda linalg, a: linalg.solve(a, a[..., ::-1, :2]),
    "solve-vector": lambda linalg, a: linalg.solve(a, a.ravel()[: a.shape[-1]]),
    "pinv": lambda linalg, a: linalg.pinv(a[..., :2]),
    "eigh": lambda linalg, a: linalg.eigh(a, "U"),
    "eigvalsh": lambda linalg, a: linalg.eigvalsh(a),
    "eig": lambda linalg, a: linalg.eig(a),
    "eigvals": lambda linalg, a: linalg.eigvals(a),
    "qr": lambda linalg, a: linalg.qr(a[..., :2]),
    "qr-wide": lambda linalg, a: linalg.qr(a[..., :2, :]),
    "qr-complete": lambda linalg, a: linalg.qr(a[..., :2], "complete"),
    "qr-r": lambda linalg, a: linalg.qr(a[..., :2], "r"),
    "qr-raw": lambda linalg, a: linalg.qr(a[..., :2], "raw"),
    "svd": lambda linalg, a: linalg.svd(a),
    "svd-thin": lambda linalg, a: linalg.svd(a[..., :2], False),
    "svdvals": lambda linalg, a: linalg.svd(a, compute_uv=False),
}
every_function = pytest.mark.parametrize("name", FUNCTIONS)


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


def form(x):
    steps = [step for step, n in zip(x.strides, x.shape, strict=True) if n > 1 and x.size]
    return type(x), x.dtype, x.shape, steps, x.flags.c_contiguous, x.flags.f_contiguous


def compare(cupy, name, a, alike=assert_alike):
    before = a.get()
    pairs, report = both("cupy", FUNCTIONS[name], cupy.linalg, a)
    assert [form(x) for x, _ in pairs] == [form(x) for _, x in pairs]
    pairs = [(ours.get(), theirs.get()) for ours, theirs in pairs]
    for ours, theirs in in_order(pairs) if name in ("eig", "eigvals") else pairs:
        alike(ours, theirs, name.startswith(("eig", "svd")))
    np.testing.assert_array_equal(a.get(), before)
    return outcomes(report)


@every_function
@cases.looping("dtype", ["float32", "complex128"])
def test_dtypes_and_layouts(cupy, name, dtype):
    a = cupy.asarray(conditioned(2, 3, 3, 3, dtype=dtype))
    for x in (a, a[0], a.swapaxes(2, 3), a.swapaxes(0, 1), a[::-1, ::2]):
        assert compare(cupy, name, x) == {SERVED}
    for x in (a[0, 0], a[:0], a[0, 0, 0]):
        compare(cupy, name, x)


@pytest.mark.parametrize("shape", [(3, 2), (2, 3), (34, 2), (2, 34), (33, 33)], ids=str)
@cases.looping("dtype", ["float32", "complex128"])
def test_the_strides_of_each_svd(cupy, shape, dtype):
    a = cupy.asarray(conditioned(3, *shape, dtype=dtype))
    for is_full in (False, True):
        pairs, report = both("cupy", cupy.linalg.svd, a, is_full)
        assert outcomes(report) == {SERVED}
        assert [form(x) for x, _ in pairs] == [form(x) for _, x in pairs]
        u, s, vh = (x.get() for x, _ in pairs)
        assert_alike(u[..., : min(shape)] * s[:, None] @ vh[:, : min(shape)], a.get())


@pytest.mark.parametrize("name", [x for x in FUNCTIONS if x != "eig"])
@pytest.mark.parametrize("errors", ["ignore", "raise"])
def test_bad_matrices(cupy, name, errors):
    with importlib.import_module("cupyx").errstate(linalg=errors):
        for bad in spoiled(conditioned(2, 3, 3, 3, dtype="float32")):
            if name == "eigvals" and np.isinf(bad).any():  # Its values would have no order.
                continue
            # Null vectors are arbitrary.
            if not name.startswith(("svd", "eig", "pinv")) or not np.isfinite(bad).all():
                compare(cupy, name, cupy.asarray(bad), alike_on_a_gpu(name, bad))


def test_streams_graphs_and_threads(cupy):
    a = cupy.asarray(conditioned(9, 3, 3, dtype="float32"))

    def program():
        return cupy.linalg.solve(cupy.linalg.inv(a), cupy.linalg.cholesky(a))

    def on_a_stream(_):
        with cupy.cuda.Stream(non_blocking=True):
            return program().get()

    theirs = program().get()
    with solvers.accelerate("cupy", always=True) as handle:
        for ours in concurrent.futures.ThreadPoolExecutor(4).map(on_a_stream, range(8)):
            assert_alike(ours, theirs)
        with cupy.cuda.Stream(non_blocking=True) as stream:
            program()
            stream.begin_capture()
            ours = program()
            graph = stream.end_capture()
            ours.fill(0)
            graph.launch()
            assert_alike(ours.get(), theirs)
    assert outcomes(handle.report()) == {SERVED}


@pytest.mark.parametrize("first", ["cupy", "cupyx"])
def test_it_is_covered_from_the_moment_that_it_is_imported(cupy, first):
    code = f"""
import solvers
handle = solvers.accelerate()
import {first}, cupy, cupyx.cusolver
print(*(hasattr(x, "__wrapped__") for x in (cupy.linalg._solve._batched_inv, cupyx.cusolver.syevj)))
"""
    assert run_python(code) == ["True", "True"]


def test_cupy_is_restored_and_a_kept_function_is_its_own_again(cupy):
    cublas, a = importlib.import_module("cupy.cublas"), cupy.asarray(conditioned(9, 3, 3))
    before = dict(vars(cupy.linalg._decomposition)), cublas.batched_gesv
    with solvers.accelerate("cupy", always=True):
        kept = cublas.batched_gesv
    assert (vars(cupy.linalg._decomposition), cublas.batched_gesv) == before
    assert both("cupy", kept, a, a)[1] == "No call has reached solvers."
