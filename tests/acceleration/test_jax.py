import importlib

import numpy as np
import pytest

import solvers
from solvers.acceleration import compiling
from solvers.acceleration.router import COMPILING, OTHER_PIVOTS, SERVED
from solvers.kernels.gpu import launch
from tests.acceleration.calls import (
    alike_on_a_gpu,
    assert_alike,
    both,
    conditioned,
    finish_compiling,
    outcomes,
    spoiled,
    with_equal_columns,
)
from tests.emulation import EXTENSION_DEVICE, backend
from tests.frameworks.autodiff import in_64_bits
from tests.gradients.cases import normal
from tests.processes import run_python

jax = pytest.importorskip("jax")
linalg, lax = jax.numpy.linalg, jax.lax.linalg
gpu = importlib.import_module("solvers.acceleration.jax.gpu")
handler = importlib.import_module("solvers.interop.jax.handler")


def sorted_by_value(w, v):
    order, take = jax.numpy.argsort(w), jax.numpy.take_along_axis
    return take(w, order, -1), take(v, order[..., None, :], -1)


FUNCTIONS = {
    "cholesky": linalg.cholesky,
    "eigh": lambda a: lax.eigh(a, lower=False, symmetrize_input=False),
    "eig": lambda a: sorted_by_value(*linalg.eig(a)),
    "eigvals": lambda a: jax.numpy.sort(linalg.eigvals(a)),
    "lu": lax.lu,
    "lu-tall": lambda a: lax.lu(a[..., ::-1, :2]),
    "lu-wide": lambda a: lax.lu(a[..., 1:, ::-1]),
    "slogdet": linalg.slogdet,
    "solve": lambda a: linalg.solve(a, a[..., ::-1, :2]),
    "qr": lambda a: linalg.qr(a[..., :2]),
    "qr-complete": lambda a: linalg.qr(a[..., :2], "complete"),
    "svd": linalg.svd,
    "svd-thin": lambda a: linalg.svd(a[..., :2], False),
    "svdvals": linalg.svdvals,
    "triangular": lambda a: [
        lax.triangular_solve(a, a.mT, left_side=t, lower=c, transpose_a=t, conjugate_a=c)
        for t in (False, True)
        for c in (False, True)
    ],
    "triangular-unit": lambda a: lax.triangular_solve(a, a, unit_diagonal=True),
}


@pytest.fixture(autouse=True)
def on_the_cpu_in_64_bits():
    with in_64_bits(jax), jax.default_device(jax.devices("cpu")[0]):
        yield


@pytest.fixture
def on_target(target):
    with jax.default_device(jax.devices(target)[0]), jax.default_matmul_precision("highest"):
        yield


everywhere = pytest.mark.targets("cpu", "cuda")


@everywhere
@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_good_and_bad_matrices(name, dtype, target, on_target):
    a, has_signs = conditioned(2, 5, 4, 4, dtype=dtype), name.startswith(("eig", "svd"))
    # Null vectors are arbitrary, and an SVD may never return from an Inf.
    batches = [a, *(x for x in spoiled(a) if not has_signs or np.isnan(x).any())]
    if target == "cuda" and name in ("eig", "eigvals"):  # cuSOLVER's has an internal error on NaN.
        batches = batches[:1]
    if target == "cuda" and name == "lu":  # cuBLAS's factors are wrong past a zero pivot.
        batches = [x for x in batches if x[1, 1, :, 1].any()]
    compiled = jax.jit(FUNCTIONS[name])
    pairs, report = both("jax", lambda: jax.tree.leaves(list(map(compiled, batches))))
    has_other_pivots = target == "cuda" and dtype == "complex128" and " lu " in report
    assert (f"passed on: {OTHER_PIVOTS}" in outcomes(report)) == has_other_pivots
    assert pairs and (has_other_pivots or outcomes(report) == {SERVED})
    for i, (ours, theirs) in enumerate(pairs):
        batch = batches[i * len(batches) // len(pairs)]
        (assert_alike if target == "cpu" else alike_on_a_gpu(name, batch))(ours, theirs, has_signs)


@pytest.mark.parametrize("n", [7, 32, 33])
def test_the_permutation_of_lu(n):
    pairs, _ = both("jax", lax.lu, normal(9, n, n))
    np.testing.assert_array_equal(*pairs[2])


def test_jax_decides_which_matrices_are_exactly_singular():
    def failures(a):
        return [
            jax.numpy.isfinite(x).all((1, 2)) for x in (linalg.inv(a), linalg.cholesky(a.mT @ a))
        ]

    pairs, _ = both("jax", failures, with_equal_columns(4))
    assert len(pairs) == 2 and all(not x.all() and (x == y).all() for x, y in pairs)


def model(a):
    u, s, vh = linalg.svd(a, False)
    w, v = linalg.eigh(a)
    x = linalg.solve(a, linalg.cholesky(a)) + linalg.qr(a).Q + u @ vh + (v * (w + s)) @ v.T
    return jax.numpy.sin(x).sum()


@everywhere
def test_gradients_under_vmap_and_scan(on_target):
    def descend(a):
        return jax.lax.scan(lambda a, _: (a - jax.grad(model)(a) / 99, None), a, length=3)[0]

    (pair,), report = both("jax", jax.jit(jax.vmap(descend)), conditioned(5, 3, 3))
    assert outcomes(report) == {SERVED}
    assert_alike(*pair)


@pytest.fixture
def lowered_for_a_gpu(monkeypatch, tmp_path):
    """Gives a program's text, as planned for the emulated GPU with an empty kernel cache."""
    backend.install()
    monkeypatch.setattr(gpu, "_device", lambda: (EXTENSION_DEVICE, 0))
    assert handler.is_available()
    monkeypatch.setattr(compiling, "_jobs", {})
    monkeypatch.setattr(launch, "_functions", {})
    monkeypatch.setenv("SOLVERS_CACHE_DIR", str(tmp_path))
    return lambda f, a: jax.jit(f).trace(a).lower(lowering_platforms=("cuda",)).as_text()


@pytest.mark.parametrize("name", [x for x in FUNCTIONS if x not in ("eig", "eigvals")])
def test_a_program_for_a_gpu_has_no_condition_to_wait_for(name, lowered_for_a_gpu):
    with solvers.accelerate("jax", always=True):
        text = lowered_for_a_gpu(jax.jit(FUNCTIONS[name]), conditioned(5, 4, 4))
    assert handler.GPU_TARGET in text and "stablehlo.case" not in text and "cusolver" not in text


def test_a_lone_call_on_a_gpu_does_not_wait_for_its_kernel(lowered_for_a_gpu):
    a = conditioned(4096, 5, 3)
    with solvers.accelerate("jax") as handle:
        assert handler.GPU_TARGET not in lowered_for_a_gpu(linalg.qr, a)
        assert outcomes(handle.report()) == {f"passed on: {COMPILING}"}
        assert handler.GPU_TARGET in lowered_for_a_gpu(jax.jit(lambda a: lax.qr(a[1:, 1:])), a)
        finish_compiling()
        assert handler.GPU_TARGET in lowered_for_a_gpu(linalg.qr, a[1:])


def test_what_we_do_not_take_is_jaxs():
    a = conditioned(5, 4, 4)
    for function in (
        lambda a: lax.qr(a, pivoting=True),
        lambda a: lax.svd(a, algorithm=lax.SvdAlgorithm.QR),
        lambda a: lax.eigh(a, subset_by_index=(0, 2)),
        lambda a: lax.lu(a[:0]),
        lambda a: lax.qr(a[..., :1]),
        lambda a: lax.cholesky(a.astype("float16")),
    ):
        pairs, report = both("jax", function, a)
        assert SERVED not in outcomes(report)
        for pair in pairs:
            np.testing.assert_array_equal(*pair)


def test_programs_are_lowered_afresh_and_exports_stay_portable():
    a, compiled = conditioned(100, 4, 4), jax.jit(linalg.inv)
    before = compiled.lower(a).as_text()
    with solvers.accelerate("jax"):
        assert "solvers" in compiled.lower(a).as_text()
        assert (
            "solvers_"
            not in importlib.import_module("jax.export").export(compiled)(a).mlir_module()
        )
        assert "solvers" not in compiled.lower(a[0]).as_text()
        with solvers.accelerate("jax", always=True):
            assert "solvers" in compiled.lower(a[0]).as_text()
        assert "solvers" not in compiled.lower(a[0]).as_text()
    assert compiled.lower(a).as_text() == before


@pytest.mark.slow
def test_a_program_for_several_devices_is_left_as_it_is():
    code = """
import os, solvers
os.environ.update(JAX_PLATFORMS="cpu", XLA_FLAGS="--xla_force_host_platform_device_count=2")
handle = solvers.accelerate(always=True)
import jax, numpy as np
a = np.broadcast_to(4 * np.eye(3), (2, 100, 3, 3))
mesh = jax.sharding.Mesh(jax.devices(), "x")
split = jax.device_put(a, jax.NamedSharding(mesh, jax.sharding.PartitionSpec("x")))
for found in (jax.pmap(jax.numpy.linalg.cholesky)(a), jax.numpy.linalg.cholesky(split)):
    print((np.asarray(found) == a / 2).all())
print("served" in handle.report(), "over devices" in handle.report())
"""
    assert run_python(code) == ["True", "True", "False", "True"]
