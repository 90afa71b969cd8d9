"""PyTorch's autograd, its function transforms and its compiler."""

import importlib.util
import subprocess
import sys

import numpy as np
import pytest

import solvers
from tests.gradients.cases import CASES, case, normal, projectors

torch = pytest.importorskip("torch")
# PyTorch's own forward mode and compiler use parts of it that it has deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.*")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


def leaves(arrays, device="cpu"):
    return [torch.tensor(x, device=device, requires_grad=True) for x in arrays]


def leaf(*shape, dtype=np.float64, device="cpu"):
    return leaves([normal(*shape, dtype=dtype)], device)[0]


def loss_of(function):
    def loss(*arguments):
        return sum((x + 0.3).abs().pow(3).sum() for x in function(*arguments))

    return loss


def assert_close(found, expected):
    torch.testing.assert_close(found, expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
@pytest.mark.parametrize("name", CASES)
def test_derivatives_agree_with_differences(name, dtype):
    function, arguments = case(name, dtype)
    inputs = leaves(arguments)
    assert torch.autograd.gradcheck(
        function, inputs, check_forward_ad=True, check_batched_grad=True, fast_mode=True
    )
    assert torch.autograd.gradgradcheck(function, inputs, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.gpu
@pytest.mark.parametrize("name", CASES)
def test_a_gpu_gives_the_derivatives_of_the_cpu(name):
    function, arguments = case(name, np.complex128)
    found = []
    for device in ("cpu", "cuda"):
        inputs = leaves(arguments, device)
        first = torch.autograd.grad(loss_of(function)(*inputs), inputs, create_graph=True)
        second = torch.autograd.grad(sum(x.abs().square().sum() for x in first), inputs)
        tangents = torch.func.jvp(function, tuple(inputs), tuple(x.conj() for x in inputs))[1]
        found.append([x.cpu() for x in (*first, *second, *tangents)])
    torch.testing.assert_close(*found, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_gradients_are_pytorchs_own(dtype, device):
    a, b = leaf(4, 3, 3, dtype=dtype, device=device), leaf(3, 2, dtype=dtype, device=device)
    for name, arguments, use in [
        ("qr", [a], lambda results: results),
        ("eigh", [a], lambda results: [results[0], results[1].abs()]),
        ("eigvalsh", [a], lambda result: [result]),
        ("solve", [a, b], lambda result: [result]),
        ("cholesky", [(a @ a.mH).real.detach().requires_grad_()], lambda result: [result]),
        ("inv", [a], lambda result: [result]),
        ("det", [a], lambda result: [result]),
        ("slogdet", [a], lambda results: results),
        # On a GPU, PyTorch chooses complex pivots by their modulus, and not as LAPACK does.
        ("lu_factor", [a if device == "cpu" else a.real], lambda results: results[:1]),
    ]:
        ours, theirs = (
            torch.autograd.grad(loss_of(use)(getattr(library, name)(*arguments)), arguments)
            for library in (solvers, torch.linalg)
        )
        assert_close(ours, theirs)


@pytest.mark.gpu
def test_the_fused_gradient_of_qr_gives_way_to_a_second_derivative():
    found = []
    for library in (solvers, torch.linalg):
        a = leaf(3, 9, 6, dtype=np.complex128, device="cuda")
        (plain,) = torch.autograd.grad(loss_of(library.qr)(a), a)
        (first,) = torch.autograd.grad(loss_of(library.qr)(a), a, create_graph=True)
        jacobian = torch.autograd.functional.jacobian(
            lambda a, qr=library.qr: qr(a).R, a[0].real, vectorize=True
        )
        found.append([plain, first, jacobian, *torch.autograd.grad(first.abs().sum(), a)])
    assert_close(*found)


@pytest.mark.parametrize("name", CASES)
def test_function_transforms(name):
    function, arguments = case(name, np.float64)
    loss, inputs = loss_of(function), leaves(arguments)
    expected = torch.autograd.functional.hessian(loss, tuple(inputs))[0][0]
    assert_close(torch.func.hessian(loss)(*inputs), expected)
    assert_close(torch.func.jacrev(torch.func.jacfwd(loss))(*inputs), expected)

    # Each argument is mapped in turn, along its last axis, with the others held.
    for i, x in enumerate(inputs):
        axes = tuple(-1 if j == i else None for j in range(len(inputs)))
        stacked = [*inputs[:i], torch.stack([x, x + 0.5], -1), *inputs[i + 1 :]]
        second = [*inputs[:i], x + 0.5, *inputs[i + 1 :]]
        for f in (function, lambda *xs: (torch.func.grad(loss)(*xs),)):
            looped = tuple(map(torch.stack, zip(f(*inputs), f(*second), strict=True)))
            assert_close(torch.vmap(f, axes)(*stacked), looped)


def test_vmap_of_the_steps_and_of_failures():
    a, b = torch.tensor(normal(4, 3, 3)), torch.tensor(normal(4, 3))
    x = torch.vmap(lambda a, b: solvers.lu_solve(*solvers.lu_factor(a), b))(a, b)
    assert_close(x, torch.linalg.solve(a, b))
    y = torch.vmap(lambda a, b: solvers.ormqr(*solvers.geqrf(a), b, left=False))(a, b)
    assert_close(y, (b[:, None] @ torch.linalg.qr(a).Q)[:, 0])
    a[2] = 0
    _, info = torch.vmap(lambda a, b: solvers.solve(a, b, return_info=True))(a, b)
    assert info.tolist() == [0, 0, 1, 0]
    with pytest.raises(solvers.LinAlgError, match="index 2 is singular"):
        torch.vmap(solvers.solve)(a, b)


def test_mixed_dtypes_and_kinds():
    a, b = leaf(2, 2), normal(2, dtype=np.complex128)
    for side in (b, b.tolist(), torch.tensor([1, 2])):
        assert torch.autograd.gradcheck(lambda a, side=side: solvers.solve(a, side), [a])
    with pytest.raises(TypeError, match="masked"):
        solvers.solve(a, np.ma.masked_less([1, 2], 2))


def test_what_has_no_derivative_says_so():
    a = leaf(3, 2)
    for result, message in [
        (solvers.geqrf(a).h, "geqrf has no derivative: use qr"),
        (solvers.qr(a, "complete").Q, "mode 'complete'"),
        (solvers.lstsq(a, a, driver="gelsd").singular_values, "singular values"),
    ]:
        with pytest.raises(NotImplementedError, match=message):
            result.sum().backward()
    with pytest.raises(NotImplementedError, match="geqrf has no derivative"):
        torch.func.jvp(solvers.geqrf, (a,), (a,))
    _, tangent = torch.func.jvp(lambda a: solvers.lstsq(a, a, driver="gelsd")[3], (a,), (a,))
    assert tangent.isnan().all()
    with pytest.raises(NotImplementedError, match="forward mode within forward mode"):
        torch.func.jacfwd(torch.func.jacfwd(solvers.qr))(a)
    with pytest.raises(TypeError, match="would lose"):
        solvers.Context("cpu").asarray(a)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
@pytest.mark.parametrize("name", CASES)
def test_small_gradients_by_numpy_are_those_by_pytorchs_steps(name, dtype, monkeypatch):
    function, arguments = case(name, dtype)

    def gradients():
        inputs = leaves(arguments)
        return torch.autograd.grad(loss_of(function)(*inputs), inputs)

    small = gradients()
    monkeypatch.setattr("solvers.interop.torch.autograd.MOST_ELEMENTS", -1)
    assert_close(small, gradients())


def test_a_backward_pass_leaves_every_storage_resizable():
    a, b = (leaf(3, n).detach().clone().requires_grad_() for n in (3, 2))
    x = solvers.solve(a, b)
    x.backward(dx := torch.ones_like(x))
    assert all(each.untyped_storage().resizable() for each in (a, b, x, dx, a.grad, b.grad))


def test_only_what_the_gradient_reads_is_kept():
    x = leaf(3, 3)
    a = x.clone()
    q, r = solvers.qr(a)
    a.zero_()
    assert_close(torch.autograd.grad((q @ r).sum(), x, retain_graph=True)[0], torch.ones_like(x))
    q.mul_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        r.sum().backward()


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0), (3, 0), (0, 3)])
def test_empty_arrays(shape):
    a, b = leaf(*shape), leaf(*shape[:-1], 2)
    loss_of(lambda: [*solvers.qr(a), *solvers.lstsq(a, b)[:2]])().backward()
    assert (a.grad.shape, b.grad.shape) == (a.shape, b.shape)


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_tf32_and_autocast_do_not_reach_the_gradient(dtype, device):
    a = normal(3, 40, 48, dtype=dtype) + 20 * np.eye(40, 48, dtype=dtype)
    (exact,), (single,) = leaves([a.astype(np.promote_types(dtype, float))]), leaves([a], device)
    loss_of(solvers.qr)(exact).backward()
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast(device, torch.bfloat16):
            loss_of(solvers.qr)(single).backward()
    finally:
        torch.set_float32_matmul_precision("highest")
    error = (single.grad.cpu() - exact.grad).norm() / exact.grad.norm()
    assert error < 40 * np.finfo(dtype).eps


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_what_autocast_makes_counts_as_float32(dtype, device):
    x = leaf(4, 8, 3, dtype=np.float32, device=device)
    with torch.autocast(device, dtype):
        gram = x.mT @ x
        w, v = solvers.eigh(gram)
    assert (gram.dtype, w.dtype, v.dtype) == (dtype, torch.float32, torch.float32)
    assert_close(solvers.eigh(gram.detach()), solvers.eigh(gram.detach().float()))
    assert_close(w, solvers.eigh(gram.float())[0])
    torch.testing.assert_close(torch.autograd.grad(w.sum(), x)[0], 2 * x, rtol=0.02, atol=0.02)


def test_meta_tensors_get_meta_results():
    a, b = (torch.empty(shape, device="meta") for shape in [(5, 4, 3), (4, 2)])
    expected = solvers.lstsq(torch.randn(a.shape), torch.randn(b.shape))
    for x, like in zip(solvers.lstsq(a, b), expected, strict=True):
        assert (x.device.type, x.shape, x.dtype) == ("meta", like.shape, like.dtype)
    solvers.qr(a.requires_grad_()).R.sum().backward()
    assert a.grad.is_meta
    with pytest.raises(ValueError, match="move them to one device"):
        solvers.lstsq(a, torch.randn(b.shape))


@pytest.mark.filterwarnings("ignore:.*nested tensors")
@pytest.mark.parametrize("layout", [torch.jagged, torch.strided])
def test_a_nested_tensor_gets_advice(layout):
    nested = torch.nested.nested_tensor([torch.ones(4, 2), torch.ones(3, 2)], layout=layout)
    with pytest.raises(TypeError, match="to_padded_tensor"):
        solvers.qr(nested)


def model(a, b):
    q, r = solvers.qr(a)
    w, p = projectors(a)
    x, info = solvers.solve(a, b, return_info=True)
    fit = solvers.lstsq(a[..., :2], b, 1e-6)
    y = solvers.cho_solve(solvers.cholesky(a @ a.mT), b) + solvers.lu_solve(
        *solvers.lu_factor(a), b
    )
    z = solvers.inv(a) * (solvers.det(a) + solvers.slogdet(a).logabsdet)[..., None, None]
    u, s, vh = solvers.svd(a)
    z = z + (u * s.sqrt()[..., None, :]) @ vh + solvers.pinv(a, rtol=1e-9) @ solvers.polar(a).p
    z = z + solvers.powmh(a @ a.mT, -0.25, floor=1e-3) + solvers.expmh(a + a.mT)
    z = (
        z
        + solvers.expm(a)
        + solvers.eig(a).eigenvectors.abs() * solvers.eigvals(a).abs()[..., None]
    )
    w = w + solvers.eigvalsh(a + a.mT, b=a[0] @ a[0].mT)
    z = z * (solvers.cond(a, 1).log() + solvers.matrix_rank(a))[..., None, None]
    return q, r, w, p, x + info[..., None], solvers.eigvalsh(r), fit.solution, fit.residuals, y, z


@pytest.mark.parametrize("dynamic", [False, True])
def test_compile(dynamic, device):
    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager", dynamic=dynamic)
    inputs = leaf(5, 3, 3, device=device), leaf(3, device=device)
    assert_close(compiled(*inputs), model(*inputs))
    assert_close(*(torch.autograd.grad(loss_of(f)(*inputs), inputs) for f in (compiled, model)))
    if dynamic:
        inputs = leaf(7, 3, 3, device=device), inputs[1]
        with torch._dynamo.config.patch(error_on_recompile=True):
            assert_close(compiled(*inputs), model(*inputs))


@pytest.mark.parametrize(
    "function",
    [solvers.qr, projectors, lambda a: [solvers.solve_triangular(a, a.mT, lower=True)]],
    ids=["qr", "eigh", "solve_triangular"],
)
def test_one_compile_serves_every_size(function):
    torch.compiler.reset()
    loss = loss_of(function)
    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager", dynamic=True)
    for n in range(5, 17):
        a = leaves([normal(2, n, n) + n * np.eye(n)])[0]
        with torch._dynamo.config.patch(error_on_recompile=n > 5):
            assert_close(*(torch.autograd.grad(f(a), a) for f in (compiled, loss)))


def test_a_new_rcond_compiles_nothing(device):
    torch.compiler.reset()
    a = torch.diag(torch.tensor([1, 1e-2, 1e-4], dtype=torch.float64, device=device))
    compiled = torch.compile(
        lambda rcond: solvers.lstsq(a, a, rcond).rank,
        fullgraph=True,
        backend="aot_eager",
        dynamic=True,
    )
    for kind in (float, torch.tensor):
        assert compiled(kind(0.5)) == 1
        with torch._dynamo.config.patch(error_on_recompile=True):
            assert [compiled(kind(x)) for x in (1e-3, 1e-5, 0.1)] == [2, 3, 1]


def test_compiling_leaves_the_programs_lazy_modules_alone(monkeypatch, tmp_path):
    """If it traces `sys.modules`, the compiler loads them, and fails as they import others."""
    (tmp_path / "lazy_one.py").write_text("import lazy_other")
    (tmp_path / "lazy_other.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    a = torch.tensor(normal(2, 3, 3))
    compiled = torch.compile(solvers.det, fullgraph=True, backend="aot_eager")
    compiled(a[0])  # The compiler's own first imports may look at every module.
    spec = importlib.util.find_spec("lazy_one")
    module = importlib.util.module_from_spec(spec)
    importlib.util.LazyLoader(spec.loader).exec_module(module)
    monkeypatch.setitem(sys.modules, "lazy_one", module)
    assert_close(compiled(a), torch.linalg.det(a))
    assert "lazy_other" not in sys.modules


def test_compiled_transforms_and_gradient_functions():
    a = torch.tensor(normal(4, 3, 3))
    for f in (
        torch.vmap(torch.func.grad(loss_of(solvers.qr))),
        lambda a: solvers.qr_grad(a, *solvers.qr(a), a, None),
        lambda a: solvers.solve_grad(a[0], a, solvers.solve(a[0], a), a),
    ):
        assert_close(torch.compile(f, fullgraph=True, backend="aot_eager")(a), f(a))


@pytest.mark.parametrize("backend", ["aot_eager", pytest.param("inductor", marks=pytest.mark.slow)])
@pytest.mark.parametrize("requires_grad", [False, True])
def test_a_compiled_check_is_kept_even_if_its_result_is_unused(backend, requires_grad):
    def unused(a):
        solvers.solve(a, a)
        return a

    for function in (lambda a: solvers.solve(a, a), unused):
        compiled = torch.compile(function, fullgraph=True, backend=backend)
        with pytest.raises(solvers.LinAlgError, match="singular"):
            compiled(torch.ones(2, 2, requires_grad=requires_grad))


@pytest.mark.filterwarnings("ignore:Converting a tensor")
def test_tracers_record_the_call():
    from torch.fx.experimental.proxy_tensor import make_fx

    class Module(torch.nn.Module):
        def forward(self, a):
            return solvers.qr(a).R

    a, other = torch.tensor(normal(2, 3, 3)), torch.tensor(normal(2, 3, 3, seed=1))
    for traced in (
        make_fx(Module())(a),
        make_fx(Module(), pre_dispatch=True)(a),
        make_fx(Module(), tracing_mode="symbolic")(a),
        torch.export.export(Module(), (a,)).module(),
        torch.jit.trace(Module(), a),
    ):
        assert_close(traced(other), torch.linalg.qr(other).R)

    graph = make_fx(Module())(a)
    for differentiate in (
        lambda: graph(leaf(2, 3, 3)),
        lambda: torch.func.grad(lambda a: graph(a).sum())(a),
        lambda: torch.func.jvp(graph, (a,), (other,)),
    ):
        with pytest.raises(NotImplementedError, match="recorded graph"):
            differentiate()


FIRST_CALL = """
import sys, torch, solvers
a = torch.randn(4, 3, 3, dtype=torch.float64, requires_grad=True)
f = lambda qr: lambda a: (qr(a.mT)[1] * 2).exp().sum()
ours, theirs = torch.compile(f(solvers.qr), fullgraph=True), f(torch.linalg.qr)
torch.testing.assert_close(*(torch.autograd.grad(each(a), a) for each in (ours, theirs)))
solvers.qr([[1.0]]), solvers.qr(a)  # Meeting other kinds of array compiles nothing anew.
with torch._dynamo.config.patch(error_on_recompile=True):
    ours(a)
assert not {"jax", "cupy", "paddle", "dask"} & set(sys.modules)
"""


@pytest.mark.slow
def test_the_first_call_ever_may_be_compiled():
    subprocess.run([sys.executable, "-c", FIRST_CALL], check=True)


@pytest.mark.gpu
@pytest.mark.slow
def test_compiling_to_reduce_overhead_keeps_the_check():
    def step(a):
        return solvers.solve(a, solvers.eigh(a, check=False).eigenvalues[..., None])

    compiled = torch.compile(step, fullgraph=True, mode="reduce-overhead")
    for seed in range(4):
        a = torch.tensor(normal(5, 3, 3, seed=seed), device="cuda")
        assert_close(compiled(a), step(a))
    with pytest.raises(solvers.LinAlgError, match="singular"):
        compiled(torch.zeros_like(a))


def test_an_option_that_is_a_subclass_of_str_is_recorded():
    from torch.fx.experimental.proxy_tensor import make_fx

    a = torch.tensor(normal(3, 3))
    graph = make_fx(lambda a: solvers.qr(a, np.str_("r")))(a)
    assert_close([graph(2 * a)], [solvers.qr(2 * a, "r")])


def test_an_older_pytorch_is_told_the_version_needed():
    code = """
import torch, solvers
torch.__version__ = type(torch.__version__)("2.2.2+cpu")
del torch.compiler.is_dynamo_compiling
try:
    solvers.qr(torch.eye(2))
except ImportError as error:
    print(error)
"""
    found = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True)
    assert found.stdout == "solvers needs PyTorch 2.3 or later, and this is 2.2.2+cpu\n"


def test_functions_do_not_share_a_limit_on_recompiling():
    h, tau = solvers.geqrf(a := torch.tensor(normal(2, 3, 3)))
    calls = [(solvers.orgqr, h, tau), (solvers.ormqr, h, tau, a)]
    torch.compiler.reset()
    with torch._dynamo.config.patch(cache_size_limit=1):
        for function, *arguments in calls:
            compiled = torch.compile(function, fullgraph=True, backend="eager")
            assert_close(compiled(*arguments), function(*arguments))
