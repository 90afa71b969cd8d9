"""JAX's jit, vmap and differentiation."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import solvers
from solvers.kernels.cpu import library
from tests.frameworks.autodiff import in_64_bits
from tests.gradients.cases import CASES, case, normal, projectors

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax = pytest.importorskip("jax")
jnp = pytest.importorskip("jax.numpy")
check_grads = pytest.importorskip("jax.test_util").check_grads


@pytest.fixture(params=["cpu", "callback", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request, monkeypatch):
    """A GPU has no native handler, so the callback is also tested on the CPU without it."""
    if request.param == "callback":
        monkeypatch.setattr("solvers.interop.jax.handler.is_available", lambda: False)
        jax.clear_caches()
        request.addfinalizer(jax.clear_caches)
    device = jax.devices("gpu" if request.param == "gpu" else "cpu")[0]
    with in_64_bits(jax), jax.default_device(device):
        yield device


#: For tests of the formulas, which XLA takes long to compile for a GPU.
only_on_the_cpu = pytest.mark.parametrize("device", ["cpu"], indirect=True)


def loss_of(function):
    return lambda *arguments: sum((abs(x + 0.3) ** 3).sum() for x in function(*arguments))


def assert_close(found, expected, tolerance=1e-9):
    for x, y in zip(*map(jax.tree.leaves, (found, expected)), strict=True):
        np.testing.assert_allclose(x, y, rtol=tolerance, atol=tolerance, strict=True)


@pytest.mark.slow
@only_on_the_cpu
@pytest.mark.parametrize("name", CASES)
def test_derivatives_agree_with_differences(name, device):
    function, arguments = case(name, np.complex128)
    check_grads(jax.jit(function), arguments, order=1, eps=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["qr-wide", "eigh", "solve-crossed", "lstsq-lost-rank", "cholesky", "det"]
)
@only_on_the_cpu
def test_second_derivatives(name, device):
    function, arguments = case(name, np.float64)
    gradient = jax.jit(jax.grad(loss_of(function)))
    check_grads(gradient, arguments, order=1, eps=1e-6)
    twice_forward = jax.jit(jax.jacfwd(jax.jacfwd(loss_of(function))))
    assert_close(twice_forward(*arguments), jax.jit(jax.jacrev(gradient))(*arguments), 1e-7)


def model(library, a, b):
    w, v = library.eigh(a + a.conj().mT)
    results = (*library.qr(a), library.qr(a, "r"), w, abs(v), library.eigvalsh(a @ a.conj().mT))
    results += (
        library.cholesky(a @ a.conj().mT),
        library.inv(a),
        library.det(a),
        *library.slogdet(a),
    )
    return (*results, library.solve(a, b), *library.lstsq(a[:, :2], b)[:2])


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_it_stands_in_for_jax_numpy(dtype, device):
    a, b = jnp.asarray(normal(4, 3, 3, dtype=dtype)), jnp.asarray(normal(3, dtype=dtype))

    def transformed(library):
        loss = loss_of(lambda a, b: model(library, a, b))
        return jax.jit(jax.vmap(jax.value_and_grad(loss, (0, 1)), (0, None)))

    with jax.transfer_guard_device_to_host("disallow"):
        found = transformed(solvers)(a, b)
    assert_close(found, transformed(jnp.linalg)(a, b))


def test_outside_jit(device):
    a, b = normal(4, 3, 3), normal(3)
    q, r = solvers.qr(jnp.asarray(a))
    assert isinstance(q, jax.Array)
    assert q.devices() == {device}
    assert_close((q, r), np.linalg.qr(a))
    assert_close(solvers.solve(jnp.asarray(a), b.tolist()), np.linalg.solve(a, b))
    assert_close(solvers.qr(jnp.zeros((2, 0)), "complete"), (np.eye(2), np.zeros((2, 0))))
    gradient = jax.grad(lambda a: solvers.solve(a, b).sum())(a[0])
    x = np.linalg.solve(a[0], b)
    assert_close(gradient, solvers.solve_grad(a[0], b, x, np.ones(3))[0])
    assert_close(jax.jit(solvers.solve_grad)(a[0], b, x, np.ones(3))[0], gradient)
    assert solvers.explain(solvers.qr, q).startswith("cpu" if device.platform == "cpu" else "cuda")


def test_vmap_over_some_arguments_and_twice(device):
    a, b = normal(2, 3, 3), normal(3, 5)
    pairs = jax.vmap(jax.vmap(solvers.solve, (None, 1), -1), (0, None))
    assert_close(pairs(a, b), np.linalg.solve(a, b))
    steps = jax.vmap(lambda b: solvers.lu_solve(*solvers.lu_factor(jnp.asarray(a)), b), 1, -1)
    assert_close(steps(b), np.linalg.solve(a, b))


def test_failures_raise_only_outside_tracing(device):
    a, b = jnp.stack([jnp.eye(2), jnp.ones((2, 2))]), jnp.ones(2)
    with pytest.raises(solvers.LinAlgError, match="index 1 is singular"):
        solvers.solve(a, b)
    for x in (jax.jit(solvers.solve)(a, b), jax.jit(lambda: solvers.solve(a, b))()):
        np.testing.assert_array_equal(x, [[1, 1], [np.nan, np.nan]])
    info = jax.jit(lambda a: solvers.solve(a, b, return_info=True)[1])(a)
    assert info.tolist() == [0, 2]
    with pytest.raises(solvers.LinAlgError, match="must be square"):
        jax.jit(solvers.eigh)(jnp.ones((2, 3)))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_counts_as_float32(device, dtype):
    a = jnp.asarray(normal(4, 3, 3), dtype)
    for f in (solvers.qr, jax.jit(solvers.qr)):
        assert_close(f(a), f(a.astype("float32")), 0)
    # NumPy's arrays hold JAX's bfloat16 too.
    assert_close(solvers.qr(np.asarray(a)), solvers.qr(np.asarray(a, "float32")), 0)
    gradient = jax.jit(jax.grad(lambda a: solvers.eigvalsh(a).sum()))(a)
    assert gradient.dtype == dtype
    np.testing.assert_allclose(np.float32(gradient[0]), np.eye(3), atol=1e-6)


def test_a_new_rcond_compiles_nothing(device, caplog):
    a, b = jnp.diag(jnp.array([1, 1e-2, 1e-4])), jnp.ones(3)
    traced = jax.jit(solvers.lstsq)
    for function in (solvers.lstsq, traced):
        assert function(a, b, 0.5).rank == 1
        with jax.log_compiles(), caplog.at_level("WARNING", "jax"):
            fits = [
                function(a, b, rcond) for rcond in (1e-3, 1e-5, 1e-2 - 1e-12, 1e-2 + 1e-12, -1.0)
            ]
        assert [int(fit.rank) for fit in fits] == [2, 3, 2, 1, 3]
    assert not caplog.records
    with jax.log_compiles():
        solvers.lstsq(a[:2], b[:2], 0.5)
    assert caplog.records


def test_a_traced_rcond_is_mapped_and_reaches_the_gradient(device):
    a, b = jnp.diag(jnp.array([1, 1e-2, 1e-4])), jnp.ones(3)
    gradient = jax.grad(lambda b, rcond: solvers.lstsq(a, b, rcond).solution.sum())
    found = jax.jit(jax.vmap(gradient, (None, 0)))(b, jnp.array([0.5, 1e-3]))
    assert_close(found, np.array([[1.0, 0, 0], [1, 100, 0]]))


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_a_solve_can_be_transposed_in_b(device, dtype):
    a, b, y = (jnp.asarray(normal(2, 3, 3, dtype=dtype, seed=seed)) for seed in range(3))
    for solve, matrix in [
        (lambda b: solvers.solve(a, b), a),
        (lambda b: solvers.solve_triangular(a, b, lower=True, trans="C"), jnp.tril(a).conj().mT),
        (lambda b: solvers.lu_solve(*solvers.lu_factor(a), b, trans="C"), a.conj().mT),
        (lambda b: solvers.cho_solve(a, b), jnp.tril(a) @ jnp.tril(a).conj().mT),
        (lambda b: solvers.solve(a @ a.conj().mT, b, assume_a="pos"), a @ a.conj().mT),
    ]:
        assert_close(jax.linear_transpose(solve, b)(y), [np.linalg.solve(matrix.mT, y)])


def test_an_unused_result_that_has_no_derivative_does_no_harm_in_a_loop(device):
    a, b = jnp.asarray(normal(2, 4, 2)), jnp.asarray(normal(4))

    def loss(a, driver):
        fits = jax.lax.map(lambda a: solvers.lstsq(a, b, driver=driver), a)
        return fits.solution.sum()

    assert_close(jax.grad(loss)(a, "gelsd"), jax.grad(loss)(a, None))


def test_what_has_no_derivative_says_so(device):
    a = normal(3, 2)
    with pytest.raises(NotImplementedError, match="geqrf has no derivative"):
        jax.grad(lambda a: solvers.geqrf(a).h.sum())(a)
    with pytest.raises(NotImplementedError, match="mode 'complete'"):
        jax.grad(lambda a: solvers.qr(a, "complete").R.sum())(a)
    gradient = jax.jit(jax.grad(lambda a: solvers.lstsq(a, a, driver="gelsd")[3].sum()))(a)
    assert np.isnan(gradient).all()


def test_single_precision_is_kept_whatever_the_default(device):
    a = np.float32(normal(3, 40, 48) + 20 * np.eye(40, 48))
    gradient = jax.jit(jax.grad(loss_of(solvers.qr)))
    exact = np.asarray(gradient(np.float64(a)))
    with in_64_bits(jax, False), jax.default_matmul_precision("bfloat16"):
        assert np.linalg.norm(gradient(a) - exact) < 5e-6 * np.linalg.norm(exact)
        assert projectors(jnp.ones((2, 2), int))[0].dtype == np.float32


SHARDED = """
import jax, jax.numpy as jnp, numpy as np, solvers
from jax.sharding import Mesh, PartitionSpec as P
jax.config.update("jax_num_cpu_devices", 2)
jax.config.update("jax_enable_x64", True)
a, b = (np.random.default_rng(0).standard_normal(shape) for shape in [(4, 3, 3), (3, 2)])

def model(library):
    return lambda a, b: library.solve(a, library.qr(a)[0] @ b) + library.solve(a, b)

def gradient(f):
    return jax.jit(jax.grad(lambda a, b: jnp.sin(f(a, b)).sum(), (0, 1)))(a, b)

mesh = Mesh(np.array(jax.devices("cpu")), ("i",))
sharded = jax.shard_map(model(solvers), mesh=mesh, in_specs=(P("i"), P()), out_specs=P("i"))
for found, expected in zip(gradient(sharded), gradient(model(jnp.linalg))):
    np.testing.assert_allclose(found, expected, rtol=1e-8)
"""


@pytest.mark.slow
def test_shard_map():
    subprocess.run([sys.executable, "-c", SHARDED], check=True)


@pytest.mark.slow
@pytest.mark.parametrize("axes", ["Auto", "Explicit"])
def test_a_sharded_batch_is_not_gathered(axes):
    if axes == "Auto" and library.load() is None:
        pytest.skip("needs the native library")
    command = [sys.executable, "-m", "tests.frameworks.sharded", axes]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[2], timeout=600)


@pytest.mark.targets("emulated")
def test_the_entered_context_reaches_the_callback(ctx, caplog):
    with caplog.at_level("DEBUG", "solvers"), jax.default_device(jax.devices("cpu")[0]):
        r = jax.jit(lambda a: solvers.qr(a, "r"))(np.float32([[[3], [4]]] * 173))
        assert_close(r, np.full((173, 1, 1), -5, np.float32), 1e-6)
    assert f"(173, 2, 1) on {ctx.device}" in caplog.text


def test_a_rocm_buffer_is_found_without_the_cuda_interface():
    from solvers.interop.jax import callback

    class OnRocm:
        """XLA's own buffer, but for its device."""

        def __init__(self, buffer):
            self.dtype, self.shape, self.__dlpack__ = buffer.dtype, buffer.shape, buffer.__dlpack__

        def __dlpack_device__(self):
            return 10, 1

        @property
        def __cuda_array_interface__(self):
            raise RuntimeError("only supported on CUDA")

    def run(execution, output, operand):
        places.extend(map(callback._place, (operand, OnRocm(operand))))

    places = []
    with jax.default_device(jax.devices("cpu")[0]):
        a = jnp.ones((2, 3))
        callback.buffer_callback(run, jax.ShapeDtypeStruct((), a.dtype))(a).block_until_ready()
    (pointer, form), found = places
    assert found == (pointer, form._replace(device=(10, 1)))


def test_an_older_jax_is_told_the_version_needed():
    code = """
import sys, jax, solvers
sys.modules["jax.experimental.buffer_callback"], jax.__version__ = None, "0.6.0"
try:
    solvers.qr(jax.numpy.eye(2))
except ImportError as error:
    print(error)
"""
    found = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True)
    assert "needs JAX 0.6.1 or later" in found.stdout and "this is 0.6.0" in found.stdout
