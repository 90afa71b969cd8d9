"""A kernel family that is wrong on a device, or does not compile for it, gives way to rocSOLVER."""

import ctypes
import threading

import numpy as np
import pytest

import solvers
from solvers import batched, problems
from solvers.kernels.gpu.source import Kernel
from solvers.layout import INT32, Layout
from solvers.planning import trial
from tests import plans
from tests.kernels.launches import problem_of
from tests.linalg import cases
from tests.linalg.operations import each_of
from tests.rocm import stand_in

on_the_stand_in = pytest.mark.targets("stand-in")
FLOAT32 = np.dtype("float32")


@pytest.fixture
def device(target, unopened):
    with solvers.Context("rocm:1") as context:
        yield context


@pytest.fixture
def spoil(monkeypatch):
    """Changes the source of the factorisation kernels for which `applies(constants)`."""
    source = Kernel.source

    def spoil(change, applies=lambda constants: True):
        def spoilt(kernel, lanes):
            hit = not kernel.file.startswith("passes/") and applies(dict(kernel.constants))
            return change(source(kernel, lanes)) if hit else source(kernel, lanes)

        monkeypatch.setattr(Kernel, "source", spoilt)

    return spoil


@pytest.fixture
def trials(monkeypatch):
    """The problems that have been tried on the device."""
    tried, results = [], trial.results

    def counted(plan, queue, problem):
        if queue.runtime.name != "cpu":
            tried.append(problem)
        return results(plan, queue, problem)

    monkeypatch.setattr(trial, "results", counted)
    return tried


def run(operation, size, dtype="float32"):
    operands = operation.operands(size, dtype)
    operation.check(operands, operation(*operands))


def wrong(source):
    """Every element is read or written one column early, which stays inside its allocation."""
    assert "column * column_stride" in source
    source = source.replace("column * column_stride", "(column ? column - 1 : 0) * column_stride")
    return source.replace("IS_PACKED = 1;", "IS_PACKED = 0;")


def uncompilable(source):
    return source + "#error no good"


@on_the_stand_in
@each_of("qr", "eigh", "solve", "lstsq")
@pytest.mark.parametrize(("fault", "reason"), [(wrong, "is off by"), (uncompilable, "no good")])
def test_a_faulty_family_warns_once_and_gives_way(device, spoil, operation, fault, reason):
    spoil(fault)
    with pytest.warns(RuntimeWarning, match=f"(?s)rocm:1 will use rocSOLVER.*float32.*{reason}"):
        run(operation, cases.TINY)
    run(operation, cases.TINY)  # A warning here would be an error.
    operands = operation.operands(cases.TINY, "float32", count=7)
    assert "general" in plans.methods(getattr(solvers, operation.name), *operands)
    assert not plans.launches(getattr(solvers, operation.name), *operands)


@on_the_stand_in
@each_of("qr")
def test_a_verdict_is_for_one_family_and_dtype(device, spoil, operation):
    spoil(
        uncompilable, lambda c: c["IS_COMPLEX"] == "0" and c["REAL"] == "float" and "SLOT_SIZE" in c
    )
    with pytest.warns(RuntimeWarning, match="float32 kernel householder/qr_per_thread"):
        run(operation, cases.TINY)
    for size, dtype in [(cases.TINY, "complex128"), (cases.GROUP, "float32")]:
        run(operation, size, dtype)
        assert plans.fused(solvers.qr, *operation.operands(size, dtype))


@on_the_stand_in
@each_of("qr")
def test_a_later_size_that_does_not_compile_gives_way_too(device, spoil, operation):
    run(operation, cases.TINY)
    spoil(uncompilable)
    with pytest.warns(RuntimeWarning, match="could not be compiled"):
        run(operation, (2, 2))


@on_the_stand_in
@each_of("solve")
def test_a_family_is_tried_once_whatever_the_threads_and_never_by_explain(
    device, trials, operation
):
    operands = operation.operands(cases.TINY, "float32")
    solvers.explain(solvers.solve, *operands)
    assert trials == []
    results = []

    def work():
        with device:
            results.append(operation(*operands))

    threads = [threading.Thread(target=work) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(results), len(trials)) == (8, 1)
    for each in results:
        operation.check(operands, each)


@on_the_stand_in
@each_of("solve")
def test_a_blocked_path_is_tried_once_on_a_smaller_matrix(device, trials, operation):
    run(operation, (200, 200))
    assert [(type(each), each.a.rows < 200) for each in trials] == [(problems.Solve, True)]


@on_the_stand_in
def test_a_first_use_is_not_captured_in_a_graph(ctx, device, new_stream):
    stream = new_stream()
    own = device.on(stream)
    a, r = (solvers.Batch.of(own.asarray(np.eye(3, dtype="float32"))) for _ in range(2))
    stand_in.install().stand_in_set_capturing(ctypes.c_void_p(stream), 1)
    try:
        with pytest.raises(RuntimeError, match=r"cannot be captured.*first use"):
            solvers.batched.qr(own, a, None, r)
    finally:
        stand_in.install().stand_in_set_capturing(ctypes.c_void_p(stream), 0)


@on_the_stand_in
def test_a_family_that_only_a_long_batch_leads_to_is_itself_tried(device, trials):
    solvers.eigvalsh(np.ones((100, 7, 7), FLOAT32))
    (tried,) = trials
    assert plans.within(device._engine.plan(tried))[-1].kernel.entry == "eigh_per_thread"


@on_the_stand_in
def test_a_family_that_only_strides_lead_to_is_itself_tried(device, trials):
    a, r = device.asarray(np.ones((2, 5, 6), FLOAT32)), device.empty((2, 5, 5), FLOAT32)
    by_columns = solvers.Batch.column_major(a.ptr, FLOAT32, 2, 6, 5)
    batched.qr(device, by_columns, None, solvers.Batch.of(r))
    (tried,) = trials
    assert plans.within(device._engine.plan(tried))[-1].kernel.entry == "qr_per_group"


def test_shrinking_keeps_a_problem_tall():
    small = trial.shrunk(problem_of("lstsq:100000x500x2", FLOAT32), 3, 136)
    assert (small.a.shape, small.b.shape, small.x.shape) == (
        (3, 138, 137),
        (3, 138, 2),
        (3, 137, 2),
    )
    assert small.info == Layout.row_major(INT32, 3)


@pytest.mark.parametrize("name", ["qr", "ormqr", "getrf", "getrs", "trsm", "eigh", "lstsq"])
def test_any_one_wrong_element_is_noticed(name):
    host = solvers.Context("cpu", kernels=False)
    problem = trial.shrunk(problem_of(f"{name}:12x12", FLOAT32), 3, 136)
    right = trial.results(host._engine.plan(problem), host._queue(()), problem)
    assert trial.discrepancy(problem, right, right) == ""
    for output, values in right.items():
        for error in [1] if values.dtype == INT32 else [1e-3, np.nan]:
            spoilt = values.copy()
            spoilt.flat[-1] += error
            assert f"its {output} is off" in trial.discrepancy(
                problem, right | {output: spoilt}, right
            )
