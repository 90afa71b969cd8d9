"""Capturing calls in a CUDA graph, and replaying them on new data."""

import numpy as np
import pytest

import solvers
from solvers import Batch, batched
from tests.gradients.cases import normal

pytestmark = pytest.mark.gpu


def conditioned(count, n, seed):
    return normal(count, n, n, seed=seed) + 3 * np.sqrt(n) * np.diag(1 + np.arange(n) / n)


def square(a):
    c = solvers.cholesky(a, check=False)
    solutions = solvers.cho_solve(c, a), solvers.solve(a, a, assume_a="pos", check=False)
    inverses = (solvers.inv(a, assume_a=kind, check=False) for kind in ("gen", "pos"))
    return c, *solutions, *inverses, *solvers.slogdet(a), solvers.slogdet(a, assume_a="pos")[1]


def square_by_the_vendor(a):
    with solvers.Context("cuda:0", kernels=False):
        return square(a)


def fused(a):
    """The factor with more batch axes than strides can describe makes it use scratch."""
    w, v = solvers.eigh(a, check=False)
    x, info = solvers.solve(a[:, None], a[:2], return_info=True)
    fit = solvers.lstsq(a[..., :2], a, check=False)
    gradients = solvers.qr_grad(a, *solvers.qr(a), a, a), solvers.lstsq_grad(a, a, a, a)[0]
    return *solvers.qr(a), w, abs(v), x, info, fit.solution, fit.rank, *gradients


def singular(a):
    u, s, vh = solvers.svd(a[..., 1:], check=False)
    made = [f(a, check=False) for f in (solvers.pinv, solvers.nearest_rotation, solvers.cond)]
    return abs(u[..., :-1]), s, abs(vh), *made, solvers.matrix_rank(a, check=False)


def hermitian(a):
    w, v = solvers.eigh(a.mT, b=a, check=False)
    return w, abs(v), solvers.logmh(a, check=False), solvers.powmh(a, -0.25, floor=9, check=False)


def nonsymmetric(a):
    w, v = solvers.eig(a, check=False)
    return w, abs(v), solvers.expm(a / 9, check=False)


def by_the_vendor(a):
    with solvers.Context("cuda:0", kernels=False):
        fit = solvers.lstsq(a[..., :5], a, driver="gels", check=False)
        return *solvers.qr(a), solvers.solve(a, a.mT, check=False), fit.solution


def large(a):
    return *solvers.qr(a), solvers.solve(a, a[..., :1], check=False)


def with_torch(function, first):
    torch = pytest.importorskip("torch")
    a, graph = torch.tensor(first, device="cuda"), torch.cuda.CUDAGraph()
    function(a)
    with torch.cuda.graph(graph):
        results = function(a)

    def replay(values):
        a.copy_(torch.tensor(values))
        graph.replay()
        return [x.cpu().numpy() for x in results]

    return replay


def with_cupy(function, first):
    cupy = pytest.importorskip("cupy")
    a, stream, pool = cupy.array(first), cupy.cuda.Stream(non_blocking=True), cupy.cuda.MemoryPool()
    function(a)
    cupy.cuda.Device().synchronize()
    # CuPy's own temporaries need a pool that nothing else draws on.
    with stream, cupy.cuda.using_allocator(pool.malloc):
        stream.begin_capture(cupy.cuda.runtime.streamCaptureModeRelaxed)
        results = function(a)
        graph = stream.end_capture()

    def replay(values, pool=pool):
        with stream:
            a.set(values)
            graph.launch()
            return [x.get() for x in results]

    return replay


@pytest.mark.parametrize("capture", [with_torch, with_cupy])
@pytest.mark.parametrize(
    ("function", "count", "n"),
    [
        (fused, 50, 3),
        (singular, 50, 4),
        (hermitian, 50, 3),
        (hermitian, 5, 18),
        (hermitian, 3, 150),
        (nonsymmetric, 50, 3),
        (nonsymmetric, 5, 18),
        (fused, 5, 18),
        (by_the_vendor, 3, 8),
        (by_the_vendor, 3, 70),
        (large, 3, 150),
        (square, 5, 18),
        (square, 3, 260),
        (square_by_the_vendor, 3, 70),
        (square_by_the_vendor, 1, 70),
    ],
)
def test_replay(capture, function, count, n):
    cupy = pytest.importorskip("cupy")
    replay = capture(function, conditioned(count, n, 0))
    for seed in (1, 2):
        a = conditioned(count, n, seed)
        for found, expected in zip(replay(a), function(cupy.array(a)), strict=True):
            np.testing.assert_allclose(found, expected.get(), rtol=1e-9, atol=1e-9)


def test_a_backward_pass_is_captured_too():
    torch = pytest.importorskip("torch")

    def gradient(a):
        a = a.detach().requires_grad_()
        w, v = solvers.eigh(a + a.mT, check=False)
        x = solvers.solve(a, solvers.qr(a).Q, check=False)
        return torch.autograd.grad(w.sin().sum() + v.pow(4).sum() + x.sin().sum(), a)

    a = conditioned(5, 18, 1)
    (found,) = with_torch(gradient, conditioned(5, 18, 0))(a)
    np.testing.assert_allclose(found, gradient(torch.tensor(a))[0], rtol=1e-8, atol=1e-8)


def test_what_cannot_be_captured_refuses_and_the_capture_goes_on():
    torch = pytest.importorskip("torch")
    vendor, elsewhere = solvers.Context("cuda:0", kernels=False), conditioned(4, 3, 0)
    own = vendor.asarray(elsewhere)

    def attempts(a):
        here = solvers.Context("cuda:0", stream=torch.cuda.current_stream())
        for context, attempt, message in [
            (here, lambda: solvers.solve(a, a), "check=True"),
            (vendor, lambda: solvers.eigh(a, check=False), "eigensolvers"),
            (vendor, lambda: solvers.lstsq(a, a, check=False), "gels"),
            (here, lambda: solvers.qr(elsewhere), "on the host"),
            (here, lambda: solvers.qr(own), "allocator"),
            (here, lambda: batched.qr(here, Batch.of(own), None, Batch.of(a)), "outside"),
        ]:
            if torch.cuda.is_current_stream_capturing():
                with context, pytest.raises(RuntimeError, match=f"cannot be captured.*{message}"):
                    attempt()
        return [solvers.qr(a, "r")]

    a = conditioned(4, 3, 1)
    (r,) = with_torch(attempts, elsewhere)(a)
    np.testing.assert_allclose(r, np.linalg.qr(a, "r"), atol=1e-13)


@pytest.mark.parametrize("kernels", [True, False])
def test_the_drivers_need_no_framework(kernels):
    driver = pytest.importorskip("cuda.bindings.driver")
    runtime = solvers.Context("cuda:0")._engine.runtime
    token = runtime.enter()
    stream = runtime.new_stream()
    ctx = solvers.Context("cuda:0", stream=stream, kernels=kernels)
    a, b, x = (ctx.asarray(conditioned(6, 8, seed)) for seed in range(3))
    operands = [*map(Batch.of, (a, b, x)), Batch.of(ctx.empty(6, "int32"), core_ndim=0)]
    batched.solve(ctx, *operands)

    def checked(result):
        assert result[0] == 0, result
        return result[-1]

    strictest = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL
    checked(driver.cuStreamBeginCapture(stream, strictest))
    batched.solve(ctx, *operands)
    graph = checked(driver.cuGraphInstantiate(checked(driver.cuStreamEndCapture(stream)), 0))
    for seed in (3, 4):
        values = conditioned(6, 8, seed)
        runtime.upload(a.ptr, values.ctypes.data, values.nbytes, stream)
        checked(driver.cuGraphLaunch(graph, stream))
        np.testing.assert_allclose(x.numpy(), np.linalg.solve(values, b.numpy()), atol=1e-13)
    checked(driver.cuGraphExecDestroy(graph))
    runtime.leave(token)
