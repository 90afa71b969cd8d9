import concurrent.futures
import functools
import importlib
import re
import sys
import threading
import time

import numpy as np
import pytest

import solvers
from solvers.acceleration.limits import LIMITS
from solvers.acceleration.router import MENDED, SERVED, Router
from solvers.kernels.cpu.launch import Launch
from tests.acceleration.calls import (
    alike_on_a_gpu,
    assert_alike,
    both,
    conditioned,
    in_order,
    outcomes,
    spoiled,
    with_equal_columns,
)
from tests.linalg import cases
from tests.processes import run_python

torch = pytest.importorskip("torch")
linalg = torch.linalg
gate = importlib.import_module("solvers.acceleration.torch.gate")
with_and_without_the_gate = pytest.mark.parametrize("has_gate", [True, False])


@pytest.fixture(autouse=True)
def has_gate():
    return True


@pytest.fixture(autouse=True)
def _gate(has_gate, monkeypatch):
    """Whatever the cache held before."""
    if not has_gate:
        monkeypatch.setattr(gate, "load", lambda: None)
    elif not gate.load():
        gate.build()


def sides(a):
    return torch.tensor([[1, 2], [0, 3], [5, 7]], dtype=a.dtype, device=a.device).expand(
        *a.shape[:-2], 3, 2
    )


def with_out(a):
    out = torch.empty(0, dtype=a.dtype, device=a.device)
    assert linalg.inv(a.detach(), out=out) is out
    return out, linalg.inv(a)


FUNCTIONS = {
    "cholesky": linalg.cholesky,
    "cholesky_ex": functools.partial(linalg.cholesky_ex, upper=True),
    "cholesky_solve": lambda a: torch.cholesky_solve(sides(a), a, True),
    "det": torch.ops.aten._linalg_det,
    "slogdet": torch.ops.aten._linalg_slogdet,
    "inv": linalg.inv,
    "inv_ex": linalg.inv_ex,
    "inv_ex-checked": functools.partial(linalg.inv_ex, check_errors=True),
    "inv-out": with_out,
    "pinv": linalg.pinv,
    "eigh": functools.partial(linalg.eigh, UPLO="U"),
    "eig": lambda a: linalg.eig(a.clone() if a.is_cuda else a),
    "eigvals": lambda a: linalg.eigvals(
        a.clone() if a.is_cuda else a
    ),  # PyTorch's can write to it.
    "matrix_exp": lambda a: linalg.matrix_exp(a.contiguous() / 2),
    "eigvalsh": linalg.eigvalsh,
    "svd": linalg.svd,
    "svd-thin": lambda a: linalg.svd(a[..., :2, :], False),
    "svdvals": linalg.svdvals,
    "qr": lambda a: linalg.qr(a[..., :2]),
    "qr-complete": lambda a: linalg.qr(a[..., :2], "complete"),
    "qr-r": lambda a: linalg.qr(a, "r"),
    "geqrf": lambda a: torch.geqrf(a[..., :2]),
    "orgqr": lambda a: linalg.householder_product(a, a[..., 0, :2] / 9),
    "ormqr": lambda a: torch.ormqr(a, a[..., 0] / 9, sides(a).mT, False, True),
    "lu_factor": linalg.lu_factor,
    "lu_factor_ex": lambda a: linalg.lu_factor_ex(a[..., :2]),
    "lu_solve": lambda a: linalg.lu_solve(*linalg.lu_factor_ex(a)[:2], sides(a), adjoint=True),
    "lu_solve-right": lambda a: linalg.lu_solve(*linalg.lu_factor_ex(a)[:2], a.mT, left=False),
    "solve": lambda a: linalg.solve(a, sides(a)),
    "solve_ex": lambda a: torch.ops.aten._linalg_solve_ex(a, sides(a)),
    "solve_ex-right": lambda a: linalg.solve_ex(a, sides(a).mT, left=False),
    "solve_ex-vectors": lambda a: linalg.solve_ex(a, sides(a)[..., 0]),
    "solve_ex-vector": lambda a: linalg.solve_ex(a, sides(a).reshape(-1)[:3]),
    "solve_ex-shared": lambda a: linalg.solve_ex(a, a.new_ones(2, 1, 1, 3, 2)),
    "triangular": lambda a: linalg.solve_triangular(a, sides(a), upper=False),
    "triangular-adjoint": lambda a: linalg.solve_triangular(
        a.mH, sides(a).mH, upper=True, left=False, unitriangular=True
    ),
    "lstsq": lambda a: linalg.lstsq(a[..., :2], sides(a), driver="gelsd"),
    "lstsq-gels": lambda a: linalg.lstsq(a[..., :2], sides(a)[..., 0], driver="gels"),
    "lstsq-wide": lambda a: linalg.lstsq(a[..., :2, :], sides(a)[..., :2, :], driver="gelss"),
}
every_function = pytest.mark.parametrize("name", FUNCTIONS)
on_real_devices = pytest.mark.targets("cpu", "cuda")


def values(x):
    return x.detach().resolve_conj().resolve_neg().cpu().numpy()


def form(x):
    return x.shape, x.stride() if x.numel() else (), x.is_conj(), x.requires_grad, x.is_inference()


def compare(name, a, alike=assert_alike):
    before = a.clone()
    pairs, report = both("torch", FUNCTIONS[name], a)
    for ours, theirs in pairs:
        assert form(ours) == form(theirs)
        assert ours.untyped_storage().resizable()
    pairs = [(values(ours), values(theirs)) for ours, theirs in pairs]
    for ours, theirs in in_order(pairs) if name in ("eig", "eigvals") else pairs:
        alike(ours, theirs, name.startswith(("eig", "svd")))
    np.testing.assert_array_equal(values(a), values(before))
    return outcomes(report)


def is_served(target, name, dtype):
    """On a GPU, PyTorch's lstsq has one driver, and its complex factors have other pivots."""
    is_lu = name.startswith("lu_factor") and dtype.startswith("complex")
    return target == "cpu" or not (is_lu or name in ("lstsq", "lstsq-wide"))


@on_real_devices
@every_function
@cases.looping("dtype", ["float32", "float64", "complex64"])
def test_dtypes_and_layouts(name, dtype, device):
    a = torch.tensor(conditioned(4, 5, 3, 3, dtype=dtype), device=device)
    if not is_served(device, name, dtype):
        assert SERVED not in compare(name, a)
        return
    views = a[0, 0], a[:1, :1], a.mT, a.mH, a[:, ::2], a.transpose(0, 1), a[0].expand_as(a)
    for x in (a, *views, a.clone().requires_grad_()):
        assert SERVED in compare(name, x)
    with torch.inference_mode(), torch.device("meta"):
        assert SERVED in compare(name, a)
    for x in (a[:0], a.real.half(), a.real.long(), a[..., :2, :], a[0, 0, 0]):
        compare(name, x)


@every_function
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_bad_matrices_get_pytorchs_errors_and_values(name, dtype):
    name = "eig" if name == "eigvals" else name  # PyTorch's own eigvals can crash on a NaN.
    for a in (conditioned(4, 5, 3, 3, dtype=dtype), conditioned(3, 3, dtype=dtype)):
        for bad in spoiled(a):
            # Null vectors are arbitrary.
            if not name.startswith(("svd", "eig")) or not np.isfinite(bad).all():
                compare(name, torch.tensor(bad))


@pytest.mark.targets("emulated", "cuda")
@every_function
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_good_and_bad_matrices_on_a_gpu(name, dtype, target, device):
    a = conditioned(4, 5, 3, 3, dtype=dtype)
    found = compare(name, torch.tensor(a, device=device))
    assert (SERVED in found) == is_served(target, name, dtype)
    for bad in spoiled(a):
        if is_comparable(target, name, bad):
            compare(name, torch.tensor(bad, device=device), alike_on_a_gpu(name, bad))


def is_comparable(target, name, bad):
    if np.isfinite(bad).all():
        is_unlike_cuda = name.startswith("cholesky") and target != "cuda"  # LAPACK stops early.
        return not (name.startswith(("svd", "eig")) or is_unlike_cuda)  # Null vectors are free.
    if name in ("eigvals", "ormqr", "matrix_exp"):  # PyTorch's own can crash or hang.
        return False
    if target == "cuda":
        return True
    # LAPACK takes a NaN for a pivot that is not positive, and a complex number over Inf for 0.
    return bad.dtype.kind == "f" and not (name.startswith("cholesky") and np.isnan(bad).any())


def test_one_bad_matrix_leaves_the_rest_to_us():
    a = torch.tensor(conditioned(4, 5, 3, 3))
    a[1, 2] = 0
    for name in ("cholesky_ex", "inv_ex", "solve_ex-vectors", "lu_factor_ex", "triangular"):
        assert compare(name, a) == {MENDED}


@pytest.mark.parametrize("n", [2, 3, 9])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_pytorch_decides_which_matrices_are_exactly_singular(n, dtype):
    def codes(a):
        found = linalg.inv_ex(a), linalg.solve_ex(a, a), linalg.cholesky_ex(a.mT @ a)
        return [each.info for each in (*found, linalg.lu_factor_ex(a))]

    pairs, _ = both("torch", codes, torch.tensor(with_equal_columns(n), dtype=dtype))
    assert len(pairs) == 4 and all(x.any() and torch.equal(x, y) for x, y in pairs)


@pytest.mark.slow
def test_the_compiler_does_not_trace_our_code():
    def eagerly(a):
        for _ in range(1):  # A break in a loop leaves the whole function to Python.
            print(end="")
            a = linalg.inv(a)
        return a

    def frames_traced():
        torch.compiler.reset()
        torch._dynamo.utils.counters.clear()
        torch.compile(eagerly, backend="eager")(torch.tensor(conditioned(6, 3, 3)))
        return torch._dynamo.utils.counters["frames"]["total"]

    without = frames_traced()
    with solvers.accelerate(always=True) as handle:
        assert frames_traced() == without
    assert outcomes(handle.report()) == {SERVED}


def model(a):
    c = linalg.cholesky(a @ a.mT)
    u, s, vh = linalg.svd(a)
    w, v = linalg.eigh(a + a.mT)
    x = linalg.solve(a, torch.cholesky_solve(a, c)) + linalg.inv(a) @ linalg.qr(a).Q
    return (x + u @ vh + (v * (w + s)[..., None, :]) @ v.mT).sin().sum((-2, -1))


@pytest.mark.parametrize(
    "transform",
    [
        lambda f: torch.vmap(torch.func.grad(f)),
        lambda f: lambda a: torch.autograd.functional.hessian(f, a[0]),
        lambda f: lambda a: torch.func.jvp(f, (a,), (a.cos(),)),
        lambda f: lambda a: torch.jit.trace(f, a, check_trace=False)(a * 1.1),
        lambda f: lambda a: list(concurrent.futures.ThreadPoolExecutor(4).map(f, [a] * 16)),
    ],
    ids=["grad", "hessian", "jvp", "trace", "threads"],
)
@on_real_devices
@with_and_without_the_gate
def test_transforms(transform, device):
    a = torch.tensor(conditioned(6, 3, 3), device=device)
    theirs = transform(model)(a)
    with solvers.accelerate("torch", always=True) as handle:
        torch.testing.assert_close(transform(model)(a), theirs)
    assert SERVED in outcomes(handle.report())


@pytest.mark.slow
@on_real_devices
def test_inductor_checks_the_strides(device):
    torch.compiler.reset()
    a = torch.tensor(conditioned(6, 3, 3), device=device, requires_grad=True)
    compiled = torch.compile(model)
    theirs = torch.autograd.grad(model(a).sum(), a)
    with solvers.accelerate("torch", always=True) as handle:
        torch.testing.assert_close(torch.autograd.grad(compiled(a).sum(), a), theirs)
    assert "_linalg_svd" in handle.report()


@pytest.mark.slow
def test_tracing_with_symbolic_shapes_and_other_devices_go_past_us():
    torch.compiler.reset()
    a = torch.tensor(conditioned(6, 3, 3))
    theirs = model(a)
    with solvers.accelerate("torch", always=True) as handle:
        assert model(a.to("meta")).is_meta and not outcomes(handle.report())
        compiled = torch.compile(model, backend="aot_eager", dynamic=True, fullgraph=True)
        torch.testing.assert_close(compiled(a), theirs)
    torch.testing.assert_close(torch.compile(model, backend="aot_eager")(a[1:]), theirs[1:])


@with_and_without_the_gate
def test_other_threads_run_during_a_call_that_is_passed_on():
    """With this interval, only a call that releases the GIL lets the other thread have it."""
    a, state, seen = torch.eye(600) + 1, [False], []

    def watch():
        while not seen and state:
            seen.extend(x for x in state if x)
            time.sleep(1e-4)

    interval, watcher = sys.getswitchinterval(), threading.Thread(target=watch)
    with solvers.accelerate("torch"):
        watcher.start()
        sys.setswitchinterval(100)
        try:
            # This form holds the GIL until it has reached our kernel.
            kernel = torch.library.get_kernel("aten::_linalg_eigh", "BackendSelect")
            state[0] = True
            kernel.call_boxed(torch._C._dispatch_keys(a), a)
        finally:
            state.clear()
            sys.setswitchinterval(interval)
    watcher.join()
    assert seen


def test_only_a_long_call_starts_threads_beside_pytorchs(monkeypatch):
    used = []
    monkeypatch.setattr(Launch, "threads", lambda launch: used.append(launch.is_long) or 1)
    a = torch.eye(16).expand(2048, 16, 16)
    solvers.cholesky(a)
    with solvers.accelerate("torch"):
        linalg.cholesky(a), linalg.eigh(a)
    assert used == [True, False, True]


@with_and_without_the_gate
def test_the_dispatcher_is_restored_exactly():
    def tables():
        return [torch._C._dispatch_dump_table(f"aten::{name}") for name in LIMITS["torch"]]

    before = tables()
    with solvers.accelerate():
        assert all(x != y for x, y in zip(tables(), before, strict=True))
    assert tables() == before


@on_real_devices
def test_the_gate_passes_on_without_python_only_what_python_would(device, monkeypatch):
    entries, passes_on = [], Router.passes_on
    monkeypatch.setattr(Router, "passes_on", lambda *call: entries.append(1) or passes_on(*call))
    a = torch.tensor(conditioned(2, 3, 3), device=device)
    c = linalg.cholesky(a @ a.mT)
    theirs = torch.cholesky_solve(a, c), linalg.cholesky(c @ c.mT)
    with solvers.accelerate("torch") as handle:
        for _ in range(9):
            ours = torch.cholesky_solve(a, c), linalg.cholesky(c @ c.mT)
        assert len(entries) == 4 and all(map(torch.equal, ours, theirs))
        with pytest.raises(torch.linalg.LinAlgError, match="positive-definite"):
            linalg.cholesky(-a @ a.mT)
        torch.cholesky_solve(a[..., :1], c), linalg.cholesky(torch.eye(3, device=device))
        assert len(entries) == 6
        with solvers.accelerate("torch", always=True):
            linalg.cholesky(c @ c.mT)
    lines = [re.split("  +", line) for line in handle.report().splitlines()[1:]]
    counts = [(int(count), outcome == SERVED) for *_, count, outcome in lines]
    assert counts == [(1, False), (9, False), (10, False), (1, True), (1, False)]


@pytest.mark.parametrize("has_gate", [False])
def test_the_gate_is_built_once_a_call_has_recurred_often(monkeypatch):
    started = []
    monkeypatch.setattr(gate, "WORTH_BUILDING", 5)
    monkeypatch.setattr(gate, "start_building", lambda: started.append(call))
    with solvers.accelerate("torch"):
        for call in range(1, 9):  # noqa: B007
            linalg.inv(torch.eye(2))
    assert started == [5]


@pytest.mark.parametrize("has_gate", [False])
def test_one_process_builds_the_gate_and_only_if_it_can_keep_it(monkeypatch, tmp_path):
    started = []
    monkeypatch.setattr(threading.Thread, "start", lambda thread: started.append(folder))
    (tmp_path / "file").touch()
    for folder, parent in [("file/cache", None), ("pool", 1), ("cache", None), ("cache", None)]:
        monkeypatch.setenv("SOLVERS_CACHE_DIR", str(tmp_path / folder))
        monkeypatch.setattr("multiprocessing.parent_process", lambda parent=parent: parent)
        gate.start_building()
    assert started == ["cache"]


def test_a_report_that_overtakes_the_gate_loses_no_later_call(monkeypatch):
    pass_on = gate.Gate.pass_on

    def overtaken(*arguments):
        monkeypatch.setattr(gate.Gate, "pass_on", pass_on)
        handle.report(), pass_on(*arguments)

    monkeypatch.setattr(gate.Gate, "pass_on", overtaken)
    with solvers.accelerate("torch") as handle:
        for _ in range(77):
            linalg.inv(torch.eye(2))
    assert " 77 " in handle.report()


@pytest.mark.slow
def test_the_gate_lasts_through_a_fork_and_the_programs_exit():
    code = """
import atexit, os
atexit.register(lambda: print(int(torch.linalg.inv(torch.eye(5)).sum())))
import solvers, torch
solvers.accelerate()
for _ in range(3):
    torch.linalg.inv(torch.eye(2))
if not os.fork():
    os._exit(int(torch.linalg.inv(torch.eye(2)).sum()))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run_python(code) == ["2", "5"]


OPINFOS = """
    cholesky_solve geqrf ormqr lu_solve pinverse svd linalg.cholesky linalg.cholesky_ex linalg.cond
    linalg.eigh linalg.eigvalsh linalg.householder_product linalg.inv linalg.inv_ex linalg.lstsq
    linalg.lu_factor linalg.lu_factor_ex linalg.lu_solve linalg.matrix_power matrix_exp
    linalg.matrix_rank linalg.det linalg.slogdet
    linalg.pinv linalg.qr linalg.solve linalg.solve_ex linalg.solve_triangular linalg.svd
    linalg.svdvals linalg.tensorinv linalg.tensorsolve
""".split()  # noqa: SIM905


def tensors(x):
    return [y for y in torch.utils._pytree.tree_leaves(x) if isinstance(y, torch.Tensor)]


def results_and_gradients(op, sample):
    """The sample's own function takes the signs out of any vectors."""
    torch.manual_seed(0)
    whole = op(sample.input, *sample.args, **sample.kwargs)
    results = tensors(sample.output_process_fn_grad(whole))
    inputs = [x for x in tensors((sample.input, sample.args)) if x.requires_grad]
    tracked = [x for x in results if x.requires_grad]
    loss = sum((x * torch.randn(x.shape, dtype=x.dtype).to(x.device)).real.sum() for x in tracked)
    found = torch.autograd.grad(loss, inputs, allow_unused=True) if tracked else []
    return [*results, *tensors(found)], [form(x) for x in tensors(whole)]


@pytest.mark.slow
@pytest.mark.parametrize("name", OPINFOS)
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
@on_real_devices
def test_pytorchs_own_samples(name, dtype, device):
    pytest.importorskip("expecttest")
    from torch.testing._internal.common_methods_invocations import op_db

    served = set()
    for op in (op for op in op_db if op.name == name and op.supports_dtype(dtype, device)):
        samples = list(op.sample_inputs(device, dtype, requires_grad=op.supports_autograd))
        theirs = [results_and_gradients(op, sample) for sample in samples]
        with solvers.accelerate("torch", always=True) as handle:
            for sample, (expected, forms) in zip(samples, theirs, strict=True):
                found, our_forms = results_and_gradients(op, sample)
                assert our_forms == forms, sample.summary()
                torch.testing.assert_close(found, expected, equal_nan=True)
            for bad in op.error_inputs(device) if op.error_inputs_func else []:
                with pytest.raises(bad.error_type, match=bad.error_regex):
                    op(bad.sample_input.input, *bad.sample_input.args, **bad.sample_input.kwargs)
        served |= outcomes(handle.report())
    assert SERVED in served
