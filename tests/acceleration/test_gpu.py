"""What only a GPU has: kernels that compile, streams, graphs, and failures without a wait."""

import functools

import numpy as np
import pytest

import solvers
from solvers.acceleration import compiling, limits
from solvers.acceleration.router import COMPILING, FAILED, SERVED
from solvers.kernels.gpu import launch
from tests.acceleration.calls import assert_alike, both, conditioned, finish_compiling, outcomes

torch = pytest.importorskip("torch")
linalg = torch.linalg
pytestmark = pytest.mark.targets("emulated", "cuda")
on_a_real_one = pytest.mark.targets("cuda")


@pytest.fixture
def nothing_compiled(monkeypatch, tmp_path, device):
    """Every call is then also within the limits."""
    from solvers.acceleration.running import prepared

    monkeypatch.setenv("SOLVERS_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(compiling, "_jobs", {})
    monkeypatch.setattr(launch, "_functions", {})
    monkeypatch.setattr("solvers.acceleration.router.objection_to", lambda *_: "")
    prepared.cache_clear()


def outcome_of(function, *arguments):
    with solvers.accelerate("torch") as handle:
        function(*arguments)
    (found,) = outcomes(handle.report())
    return found.removeprefix("passed on: ")


def test_a_kernel_compiles_in_the_background_from_its_second_call(
    nothing_compiled, device, tmp_path
):
    a = torch.tensor(conditioned(11, 2, 2), device=device)
    for files in (0, 1):
        assert outcome_of(linalg.qr, a) == COMPILING
        finish_compiling()
        assert len(list(tmp_path.iterdir())) == files
    assert outcome_of(linalg.qr, a) == SERVED
    compiling._jobs.clear(), launch._functions.clear()  # The next process finds it in the cache.
    assert outcome_of(linalg.qr, a[1:]) == SERVED


def test_a_call_waits_for_its_kernel_if_it_is_long_or_must_be_deterministic(
    nothing_compiled, device, monkeypatch
):
    a = torch.tensor(conditioned(13, 2, 2), device=device)
    monkeypatch.setitem(limits._LOOPED, "linalg_qr", (1, 13))
    assert [outcome_of(linalg.qr, x) for x in (a[1:], a)] == [COMPILING, SERVED]
    monkeypatch.setattr(torch, "are_deterministic_algorithms_enabled", lambda: True)
    assert outcome_of(torch.geqrf, a) == SERVED


def test_a_kernel_that_does_not_compile_leaves_its_calls_to_the_framework(
    nothing_compiled, device, monkeypatch
):
    a = torch.tensor(conditioned(17, 2, 2), device=device)
    monkeypatch.setattr(launch.Kernel, "source", lambda *_: "nonsense")
    for _ in range(2):
        assert outcome_of(linalg.qr, a) == COMPILING
        finish_compiling()
    assert outcome_of(linalg.qr, a).startswith("our kernel did not compile")
    (_, (ours, theirs)), report = both("torch", linalg.qr, a)
    assert torch.equal(ours, theirs) and "passed on" in report


@pytest.mark.parametrize("n", [3, 40])
def test_an_infinite_variance_gives_finite_results(n, device):
    def functions(a):
        solved = linalg.solve_ex(a, a.new_ones(*a.shape[:-1], 2))
        return [*linalg.inv_ex(a), *solved, *linalg.lu_factor_ex(a), *linalg.cholesky_ex(a)]

    a = conditioned(700 if n == 3 else 3, n, n)
    a[[0, -1], 1, 1] = np.inf
    pairs, report = both("torch", functions, torch.tensor(a, device=device))
    assert outcomes(report) == {SERVED} and pairs[0][0].isfinite().all()
    for ours, theirs in pairs[:7]:
        assert_alike(ours.cpu(), theirs.cpu())


@pytest.mark.parametrize("flag", [False, True])
def test_a_substitution_takes_an_infinite_pivot_as_the_limit_of_large_ones(flag, device):
    def solutions(pivot):
        a = torch.tensor(conditioned(5, 3, 3), device=device)
        b, pivots = a.mT.clone(), torch.tensor([[3, 3, 3]] * 5, dtype=torch.int32, device=device)
        a[2, 1, 1] = pivot
        return (
            linalg.lu_solve(a, pivots, b, adjoint=flag),
            torch.cholesky_solve(b, a, upper=flag),
            linalg.solve_triangular(a, b, upper=flag),
            linalg.solve_triangular(a, b, upper=flag, left=False),
        )

    with solvers.accelerate("torch", always=True) as handle:
        ours = solutions(np.inf)
    assert outcomes(handle.report()) == {SERVED}
    torch.testing.assert_close(ours, solutions(1e30))


@pytest.mark.parametrize("upper", [False, True])
def test_the_unknowns_before_a_zero_pivot_stay_right(upper, device):
    a = torch.tensor(conditioned(5, 3, 3, dtype="complex128"), device=device)
    b, last = a.mT.clone(), 0 if upper else 2
    a[2, last, last] = b[2, last] = 0
    a[3, last] = a[3, :, last] = b[3, last] = 0
    function = functools.partial(linalg.solve_triangular, upper=upper)
    for matrix in (a, a.mH):
        ((ours, theirs),), report = both("torch", function, matrix, b)
        assert outcomes(report) == {SERVED} and ours.isfinite().sum() == 5 * 9 - 6
        assert_alike(*(x.resolve_conj()[theirs.isfinite()].cpu() for x in (ours, theirs)))


def test_where_pytorch_waits_it_gets_a_batch_that_fails(device):
    a = torch.tensor(conditioned(5, 3, 3), device=device)
    a[3, 1, 1] = np.nan
    for function in (linalg.eigh, linalg.svd, functools.partial(linalg.inv_ex, check_errors=True)):
        assert outcomes(both("torch", function, a)[1]) == {f"passed on: {FAILED}"}


def without_waiting(a):
    c = linalg.cholesky_ex(a).L
    x = linalg.solve_ex(a, linalg.solve_triangular(c, a, upper=False)).result
    return linalg.qr(x).R + linalg.inv_ex(a).inverse * linalg.det(a)[..., None, None]


@on_a_real_one
def test_calls_follow_the_current_stream_and_do_not_wait(device):
    a = torch.tensor(conditioned(9, 3, 3), device=device)
    theirs, late, stream = without_waiting(a), torch.zeros_like(a), torch.cuda.Stream()
    torch.cuda.synchronize()
    with solvers.accelerate("torch", always=True) as handle, torch.cuda.stream(stream):
        without_waiting(late.copy_(2 * a))
        torch.cuda._sleep(500_000_000)
        ours = without_waiting(late.copy_(a))
        assert not stream.query()
    stream.synchronize()
    torch.testing.assert_close(ours, theirs)
    assert outcomes(handle.report()) == {SERVED}


@on_a_real_one
@pytest.mark.parametrize("n", [3, 200])
def test_a_graph_captures_both_passes(n, device):
    def step(a):
        c = linalg.cholesky_ex(a).L
        x = linalg.solve_ex(a, linalg.qr(c).R + linalg.inv_ex(a).inverse).result
        return x, torch.autograd.grad(x.square().sum(), a)[0]

    a = torch.tensor(conditioned(9, n, n), device=device, requires_grad=True)
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with solvers.accelerate("torch", always=True) as handle:
        with torch.cuda.stream(stream):
            step(a)
        with torch.cuda.graph(graph, stream=stream):
            ours = step(a)
    assert outcomes(handle.report()) == {SERVED}
    a.detach().mul_(1.5)
    graph.replay()
    torch.testing.assert_close(ours, step(a.detach().requires_grad_()))
