"""Our own scratch for a batch of a gigabyte on an H100, counted in a run that launches nothing."""

import itertools
from unittest import mock

import numpy as np
import pytest

from solvers import problems
from solvers.kernels.gpu.launch import Launch
from solvers.kernels.gpu.passes import GpuPasses
from solvers.layout import INT32, Layout, real_dtype
from solvers.planning.engine import Engine
from solvers.planning.gpu import GPU_PATHS
from solvers.runtime import DLPACK_CUDA, Queue
from tests.batched.memory import Ledger
from tests.kernels.offline import BEFORE_HOPPER, H100

#: The other half of the 256 MB is for a vendor's workspace.
ALLOWANCE = 128 << 20
SHAPES = [(130, 131), (260, 300), (260, 900), (520, 530), (40, 9000), (300, 300), (900, 300)]
SHAPES += [
    (3000, 20),
    (9000, 70),
    (1100, 1100),
    (64, 64),
    (359, 359),
    (2048, 2048),
    (20000, 200),
    (4096, 4096),
]


class Meter(Ledger):
    """Its addresses have no memory behind them."""

    def _take(self, nbytes):
        return 2**50 + self.requests * 2**36, set()


def problems_of(dtype, kernels, m, n):
    count, k = 10**9 // (m * n * dtype.itemsize), min(m, n)

    def packed(*shape, dtype=dtype):
        return Layout.row_major(dtype, count, *shape)

    a, b, x, tau, info = packed(m, n), packed(m, 3), packed(n, 3), packed(k), packed(dtype=INT32)
    for q, positive in itertools.product((None, packed(m, k)), (False, True)):
        yield problems.Qr(a, q, packed(k, n), positive)
    yield problems.Geqrf(a, a, tau)
    yield problems.Getrf(a, a, packed(k, dtype=INT32), info)
    yield problems.Lstsq(a, b, x, None, None, None, info, None, False)
    s = packed(k, dtype=real_dtype(dtype))
    if kernels and k <= 1024:  # The vendor's SVD reads values back.
        yield problems.Svd(a, packed(m, k), s, packed(k, n), info, False)
        yield problems.Svd(a, packed(m, k), s, None, info, False)
        yield problems.Svd(a, None, s, packed(k, n), info, False)
        yield problems.Pinv(a, packed(n, m), info, info, 0.0, False)
        yield problems.Polar(a, a, packed(n, n), info)
        yield from [problems.NearestRotation(a, a, info)] * (m == n and dtype.kind == "f")
    if m >= n:
        yield problems.Orgqr(a, tau, a)
        yield problems.Ormqr(a, tau, b, b, True, False)
    if m == n:
        yield problems.Solve(a, b, x, info)
        yield from (problems.Potrf(a, a, info, True), problems.Inv(a, a, info))
        yield problems.Posv(a, b, x, info, False)
        yield problems.DefiniteDet(a, packed(), packed(dtype=real_dtype(dtype)))
        yield problems.Trsm(a, b, x, info, True, False, False)
        w = packed(n, dtype=real_dtype(dtype))
        yield problems.Evd(a, w, a, info, False)
    if m == n <= 1100:  # Past that, the copies of one shared matrix are more than the allowance.
        shared = a._replace(strides=(0, n, 1))
        for first, second, v in itertools.product((a, shared), (a, shared), (a, None)):
            yield problems.Gvd(first, second, w, v, info, False)
        for given in (a, shared):
            yield problems.Funm(given, a, None, None, info, False, "L", 0.0, 0.0)


@pytest.mark.parametrize(
    ("limits", "kernels"), [(H100, True), (BEFORE_HOPPER, True), (H100, False)]
)
@pytest.mark.parametrize("dtype", [np.dtype("float32"), np.dtype("complex128")], ids=str)
def test_scratch_is_at_most_the_input_and_an_allowance(monkeypatch, dtype, limits, kernels):
    monkeypatch.setattr(Launch, "__call__", lambda *_: None)
    runtime = mock.Mock(limits=limits, device=(DLPACK_CUDA, 0))
    engine = Engine(runtime, mock.Mock(), GpuPasses, GPU_PATHS if kernels else {})
    for problem in (each for shape in SHAPES for each in problems_of(dtype, kernels, *shape)):
        meter, layouts = Meter(None), problems.operands_of(problem)
        pointers = [i << 36 if each else 0 for i, each in enumerate(layouts, 1)]
        queue = Queue(runtime, 0, meter, record=lambda *_: None)
        engine.plan(problem)(queue, pointers + [0] * problems.can_fail(type(problem)))
        given = problem[: 2 if isinstance(problem, problems.Gvd) else 1]
        own = sum(each.size * dtype.itemsize for each in given if not each.is_shared)
        assert meter.peak <= own + ALLOWANCE, problem
        assert meter.held == 0
