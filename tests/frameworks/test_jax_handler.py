"""The native handler, which runs JAX's compiled programs on the CPU and on CUDA."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import solvers
from solvers.kernels.cpu import launch, library
from tests.frameworks.autodiff import in_64_bits
from tests.gradients.cases import normal
from tests.linalg.operations import OPERATIONS

jax = pytest.importorskip("jax")
pytestmark = pytest.mark.skipif(library.load() is None, reason="needs the native library")


@pytest.fixture(autouse=True)
def on_the_cpu():
    with in_64_bits(jax), jax.default_device(jax.devices("cpu")[0]):
        yield


@pytest.fixture
def in_python(monkeypatch):
    """The names of the operations that Python has run for XLA."""
    from solvers.interop.jax.callback import Call

    names, run = [], Call.run

    def noting(call, *arguments):
        names.append(call.operation.name)
        run(call, *arguments)

    monkeypatch.setattr(Call, "run", noting)
    return names


def assert_same_as_numpy(function, *operands):
    found, expected = jax.jit(function)(*operands), function(*operands)
    for x, y in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_array_equal(x, y, strict=True)


def run_python(code, **variables):
    environment = os.environ | {"JAX_PLATFORMS": "cpu"} | variables
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize(("size", "dtype"), [((5, 3), "float32"), ((70, 66), "complex128")])
@pytest.mark.parametrize("name", [x for x in OPERATIONS if x not in ("matrix_rank", "cond")])
def test_a_compiled_call_enters_no_python(name, size, dtype, in_python):
    operation = OPERATIONS[name]
    size = (20, 16) if name in ("pinv", "polar") and size[0] > 9 else size  # Lanes alone fuse them.
    assert_same_as_numpy(
        operation, *operation.operands(size, dtype, count=1 if size[0] > 9 else 11)
    )
    assert in_python == []


@pytest.mark.gpu
@pytest.mark.parametrize(("size", "dtype"), [((4, 3), "float32"), ((15, 12), "complex64")])
@pytest.mark.parametrize("name", OPERATIONS)
def test_nor_does_one_on_a_gpu(name, size, dtype, in_python):
    operands = OPERATIONS[name].operands(size, dtype, count=11)
    with jax.default_device(jax.devices("gpu")[0]):
        found = jax.block_until_ready(jax.jit(OPERATIONS[name])(*operands))
    assert in_python == []
    with solvers.Context("cuda"):
        expected = OPERATIONS[name](*operands)
    for x, y in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_array_equal(x, y, strict=True)


@pytest.mark.gpu
def test_a_gpu_takes_scratch_from_xla_and_leaves_the_vendors_calls_to_python(in_python):
    a, b = normal(3, 140, 140), normal(3, 140, 1)
    with jax.default_device(jax.devices("gpu")[0]):
        for _ in range(2):
            np.testing.assert_allclose(
                jax.jit(solvers.eigvalsh)(a), np.linalg.eigvalsh(a), 0, 1e-11
            )
        assert in_python == []
        x = jax.jit(solvers.lstsq)(a, b).solution
    np.testing.assert_allclose(a @ np.asarray(x), b, 0, 1e-9)
    assert in_python == ["lstsq"]


@pytest.mark.targets("emulated")
@pytest.mark.parametrize("n", [3, 130])
def test_recorded_launches_serve_other_buffers(ctx, n):
    """They are made here as the handler makes them."""
    from solvers.interop.jax.callback import place_on
    from solvers.interop.jax.launches import launches_for
    from solvers.linalg.singular import Svdvals

    runtime, a, s = ctx._engine.runtime, normal(2, n, n), np.zeros((2, n))
    given, wanted = (place_on(runtime.device, 8, x.dtype, x.shape) for x in (a, s))
    launches, nbytes = launches_for(Svdvals(), [given], [None, wanted, None, None])
    scratch, _owner = runtime.allocate(nbytes + 1, 0)
    for function, geometry, words, bases in launches:
        addresses = np.array([0, scratch, a.ctypes.data, s.ctypes.data])
        argument = np.array(words) + addresses[bases]
        parameters = np.array([argument.ctypes.data])
        runtime.launcher(function, *geometry)(0, parameters.ctypes.data)
    np.testing.assert_allclose(s, np.linalg.svdvals(a), 0, 1e-12)


def test_a_gradient_in_a_loop_enters_no_python(in_python):
    def total(library, a, b):
        step = jax.grad(lambda b: (library.solve(library.cholesky(a), b) ** 2).sum())
        return jax.lax.scan(lambda b, _: (b - 0.1 * step(b), None), b, length=5)[0]

    a, b = np.eye(4) + np.ones((4, 4)), normal(4, 2)
    found, expected = (
        jax.jit(total, static_argnums=0)(x, a, b) for x in (solvers, jax.numpy.linalg)
    )
    np.testing.assert_allclose(found, expected, rtol=1e-12)
    assert in_python == []


def test_failed_matrices_are_reported_by_the_kernel(in_python):
    a = np.stack([np.eye(3), np.zeros((3, 3)), np.full((3, 3), np.nan)])
    assert_same_as_numpy(lambda a: solvers.inv(a, return_info=True), a)
    assert in_python == []


def test_a_long_call_is_resumed_until_it_ends(monkeypatch, in_python):
    monkeypatch.setattr(launch, "_CALL_SECONDS", 1e-6)
    assert_same_as_numpy(solvers.eigh, normal(20_011, 7, 7))
    assert in_python == []


def test_python_takes_a_call_that_needs_the_general_path(in_python):
    a, b = normal(40, 40, dtype=complex), normal(40, 2, dtype=complex)
    assert_same_as_numpy(solvers.solve, a, b)
    assert in_python == []
    a[0, 0], b[0] = 1e308 + 1e308j, 1e300  # LAPACK's division would overflow.
    assert_same_as_numpy(solvers.solve, a, b)
    assert in_python == ["solve"]


@pytest.mark.parametrize("scale", [1e-42, 1e38])
def test_subnormal_numbers_are_kept_though_xla_flushes_its_own(scale):
    a = np.float32(np.array([[2, 1], [1, 2]]) * scale)
    np.testing.assert_allclose(jax.jit(solvers.eigvalsh)(a), [scale, 3 * scale], rtol=2e-3)
    assert_same_as_numpy(solvers.qr, a)


def test_python_takes_a_plan_of_several_steps(in_python):
    assert_same_as_numpy(solvers.solve, normal(4, 4), normal(5, 4, 2))
    with solvers.Context("cpu", kernels=False):
        assert_same_as_numpy(solvers.inv, normal(5, 4, 4))
    assert in_python == ["solve", "inv"]


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0), (2, 3, 0)])
def test_empty_arrays(shape):
    assert_same_as_numpy(lambda a: solvers.qr(a, "complete"), np.ones(shape))


@pytest.mark.parametrize("wrong", [[0, 2, 3], [1, 4, 3], [1, 2, 2]])
def test_bad_pivots_are_refused_at_every_call(wrong):
    solve, lu, b = jax.jit(solvers.lu_solve), normal(2, 3, 3), normal(2, 3, 1)
    assert np.isfinite(solve(lu, np.int32([[1, 2, 3]] * 2), b)).all()
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="pivots count from 1"):
        solve(lu, np.int32([[1, 2, 3], wrong]), b).block_until_ready()


def test_a_traced_cutoff_that_is_nan_is_refused():
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="it is NaN"):
        jax.jit(solvers.pinv)(np.eye(2), np.nan).block_until_ready()


def test_a_changed_variable_reaches_the_next_call_outside_jit(monkeypatch):
    a = jax.numpy.asarray(normal(3001, 9, 9))
    solvers.qr(a).Q.block_until_ready()
    monkeypatch.setenv("SOLVERS_NUM_THREADS", "many")
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="a positive integer"):
        solvers.qr(a).Q.block_until_ready()


def test_many_threads_meet_new_shapes_at_once():
    def check(count):
        with in_64_bits(jax), jax.default_device(jax.devices("cpu")[0]):
            assert_same_as_numpy(solvers.det, normal(count, 5, 5))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(check, [*range(40, 48)] * 3))


PROGRAM = """
import jax, solvers
inverse, a = jax.jit(solvers.inv), jax.numpy.eye(2) * 4
print("solvers_cpu" in inverse.lower(a).as_text(), inverse(a)[0, 0])
"""


@pytest.mark.slow
def test_the_callback_serves_until_a_compiler_has_built_the_handler(tmp_path):
    cache, missing = str(tmp_path), str(tmp_path / "c++")
    assert run_python(PROGRAM, SOLVERS_CACHE_DIR=cache, CXX=missing) == ["False", "0.25"]
    assert run_python(PROGRAM, SOLVERS_CACHE_DIR=cache) == ["True", "0.25"]
    assert run_python(PROGRAM, SOLVERS_CACHE_DIR=cache, CXX=missing) == ["True", "0.25"]


@pytest.mark.slow
def test_a_program_from_jaxs_cache_runs_in_another_process(tmp_path):
    variables = {
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    assert run_python(PROGRAM, **variables) == ["True", "0.25"]
    stored = set(tmp_path.glob("jit_inv*-cache"))
    assert run_python(PROGRAM, **variables) == ["True", "0.25"]
    assert stored and stored == set(tmp_path.glob("jit_inv*-cache"))


@pytest.mark.slow
@pytest.mark.parametrize("kernels", [True, False])
@pytest.mark.parametrize("ending", ["", "del results"], ids=["kept", "dropped"])
def test_python_may_exit_while_a_program_runs(kernels, ending):
    code = f"""
import atexit, jax, solvers
atexit.register(lambda: print(solvers.det(2 * jax.numpy.eye(3))))
step = lambda a, _: (solvers.qr(a).Q + 1, None)
loop = jax.jit(lambda a: jax.lax.scan(step, a, length=200)[0])
with solvers.Context("cpu", kernels={kernels}):
    results = [loop(jax.numpy.ones((2000 if {kernels} else 20, 8, 8))) for _ in range(3)]
{ending}
"""
    assert run_python(code) == ["8.0"]
