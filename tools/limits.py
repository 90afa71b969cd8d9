"""Measure the rows of the tables in acceleration/limits.py."""

import argparse
import functools
import importlib
import itertools
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import solvers
from solvers.acceleration.limits import GPU_SIZES, NEVER, SIZES
from tools.benchmark.accelerated import waiter
from tools.benchmark.replayed import repeated

#: We win if we are this much faster, which leaves room for other machines.
MARGIN = 1.15
#: The elements of the largest batch. A size that does not win there is never served.
_MOST_ELEMENTS = 2**19

#: The batches that are tried on a GPU, until one has too many elements.
_GPU_COUNTS, _MOST_GPU_ELEMENTS = (1, 8, 64, 512, 4096, 32768, 262144), 2**25
#: A framework that takes this long, and this many times as long as we do, loses larger batches too.
_DECIDED_SECONDS, _DECIDED_SPEEDUP = 0.0005, 4
#: On a GPU, starting a JAX program takes longer than a small call inside it.
_JAX_STEPS = 4

Call = Callable[[Any, Any], Any]
Calls = dict[str, list[Call]]
#: The calls for each row, what makes the framework's arrays, and the dtypes.
Suite = tuple[Calls, Callable[[Any], Any], list[str]]


def _numpy(device: str) -> Suite:
    linalg = np.linalg
    calls: Calls = {
        "cholesky_lo cholesky_up": [lambda a, b: linalg.cholesky(a)],
        "det slogdet": [lambda a, b: linalg.slogdet(a)],
        "eigh_lo eigh_up": [lambda a, b: linalg.eigh(a)],
        "eigvalsh_lo eigvalsh_up": [lambda a, b: linalg.eigvalsh(a)],
        "eig eigvals": [lambda a, b: linalg.eig(a), lambda a, b: linalg.eigvals(a)],
        "inv": [lambda a, b: linalg.inv(a)],
        "qr_r_raw qr_reduced qr_complete": [lambda a, b: linalg.qr(a)],
        "solve solve1": [linalg.solve, lambda a, b: linalg.solve(a, a)],
        "svd svd_f svd_s": [lambda a, b: linalg.svd(a), lambda a, b: linalg.svdvals(a)],
    }
    return calls, np.asarray, ["float64", "complex128"]


def _cupy(device: str) -> Suite:
    cupy = importlib.import_module("cupy")
    linalg = cupy.linalg
    calls: Calls = {
        "_batched_inv": [lambda a, b: linalg.inv(a)],
        "_geev": [lambda a, b: linalg.eig(a), lambda a, b: linalg.eigvals(a)],
        "_lu_factor": [lambda a, b: linalg._decomposition._lu_factor(a, a.dtype)],
        "_potrf_batched": [lambda a, b: linalg.cholesky(a)],
        "_qr_batched": [lambda a, b: linalg.qr(a)],
        "_svd_batched": [lambda a, b: linalg.svd(a), lambda a, b: linalg.svd(a, compute_uv=False)],
        "batched_gesv": [linalg.solve, lambda a, b: linalg.solve(a, a)],
        "syevj": [lambda a, b: linalg.eigh(a), lambda a, b: linalg.eigvalsh(a)],
    }
    return calls, cupy.asarray, ["float32", "float64", "complex64"]


def _torch(device: str) -> Suite:
    torch = importlib.import_module("torch")
    linalg = torch.linalg

    def with_sides(function: Call) -> list[Call]:
        return [function, lambda a, b: function(a, a)]

    def unmoved(a: Any) -> Any:
        return torch.arange(1, a.shape[-1] + 1, dtype=torch.int32, device=a.device).repeat(
            len(a), 1
        )

    calls: Calls = {
        "_cholesky_solve_helper": with_sides(lambda a, b: torch.cholesky_solve(b, a)),
        "_linalg_det _linalg_slogdet": [lambda a, b: linalg.det(a), lambda a, b: linalg.slogdet(a)],
        "_linalg_eigh": [lambda a, b: linalg.eigh(a), lambda a, b: linalg.eigvalsh(a)],
        "_linalg_solve_ex": with_sides(linalg.solve_ex),
        "_linalg_svd": [lambda a, b: linalg.svd(a), lambda a, b: linalg.svdvals(a)],
        "geqrf": [lambda a, b: torch.geqrf(a)],
        "linalg_cholesky_ex": [lambda a, b: linalg.cholesky_ex(a)],
        "linalg_householder_product": [lambda a, b: linalg.householder_product(a, a[:, 0])],
        "linalg_eig _linalg_eigvals": [lambda a, b: linalg.eig(a), lambda a, b: linalg.eigvals(a)],
        "linalg_matrix_exp": [lambda a, b: linalg.matrix_exp(a)],
        "linalg_inv_ex": [lambda a, b: linalg.inv_ex(a)],
        "linalg_lstsq": with_sides(linalg.lstsq),
        "linalg_lu_factor_ex": [lambda a, b: linalg.lu_factor_ex(a)],
        "linalg_lu_solve": with_sides(lambda a, b: linalg.lu_solve(a, unmoved(a), b)),
        "linalg_qr": [lambda a, b: linalg.qr(a)],
        "linalg_solve_triangular": with_sides(
            functools.partial(linalg.solve_triangular, upper=False)
        ),
        "ormqr": with_sides(lambda a, b: torch.ormqr(a, a[:, 0], b)),
    }
    adopt = functools.partial(torch.as_tensor, device="cuda" if device == "gpu" else "cpu")
    return calls, adopt, ["float32", "float64", "complex64"]


def _jax(device: str) -> Suite:
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)
    linalg = jax.lax.linalg
    substitute = functools.partial(linalg.triangular_solve, left_side=True)
    plain: Calls = {
        "cholesky": [lambda a, b: linalg.cholesky(a, symmetrize_input=False)],
        "eigh": [lambda a, b: linalg.eigh(a)],
        "eig": [lambda a, b: linalg.eig(a, compute_left_eigenvectors=False)],
        "lu": [lambda a, b: linalg.lu(a)],
        "qr": [lambda a, b: linalg.qr(a)],
        "svd": [lambda a, b: linalg.svd(a), lambda a, b: linalg.svd(a, compute_uv=False)],
        "triangular_solve": [substitute, lambda a, b: substitute(a, a)],
    }

    def waiting(function: Call) -> Call:
        if device == "gpu":
            return repeated(function, _JAX_STEPS)
        compiled = jax.jit(function)
        return lambda a, b: jax.block_until_ready(compiled(a, b))

    calls = {names: list(map(waiting, each)) for names, each in plain.items()}
    adopt = functools.partial(jax.device_put, device=jax.devices(device)[0])
    return calls, adopt, ["float32", "float64", "complex64"]


def _seconds(call: Callable[[], Any], budget: float) -> float:
    """The least time, since load on the machine only ever adds to it."""
    call()
    times, end = list[float](), time.perf_counter() + budget
    while len(times) < (5 if sum(times) < 10 * budget else 2) or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def _operands(adopt: Callable[[Any], Any], count: int, n: int, dtype: str) -> list[Any]:
    x = np.random.default_rng(0).standard_normal((min(count, 64, 2**20 // n**2), n, n))
    a = x @ x.mT / (4 * n) + 0.7 * np.eye(n) + np.triu(x, 1) / n  # Its lower triangle is definite.
    repeats = adopt(np.arange(count) % len(a))
    return [adopt(each.astype(dtype))[repeats] for each in (a, np.ones((len(a), n, 1)))]


def _row_on_cpu(framework: Any, suite: Suite, functions: list[Call]) -> list[int]:
    """Both ends of each range of sizes must win."""
    _, adopt, dtypes = suite

    def wins_once(call: Callable[[], Any]) -> bool:
        theirs = _seconds(call, 0.01)
        with solvers.accelerate(framework, always=True):
            return _seconds(call, 0.01) * MARGIN < theirs

    def wins(function: Call, count: int, n: int, dtype: str) -> bool:
        call = functools.partial(function, *_operands(adopt, count, n, dtype))
        return wins_once(call) or wins_once(call)

    def fewest(low: int, high: int) -> int:
        count, most = 2, _MOST_ELEMENTS // high**2
        for n, function, dtype in itertools.product((low, high), functions, dtypes):
            if not wins(function, most, n, dtype):
                return NEVER
            while count < most and not wins(function, count, n, dtype):
                count *= 2
        return count

    return list(map(fewest, [2, *(n + 1 for n in SIZES)], SIZES))


def speedups_on_gpu(
    framework: Any, suite: Suite, function: Call, n: int, dtype: str
) -> list[float]:
    """For each of the batches that are tried."""
    wait, speedups = waiter(framework, "gpu"), list[float]()

    def compared(operands: list[Any]) -> tuple[float, float]:
        theirs = _seconds(lambda: (function(*operands), wait()), 0.0005)
        with solvers.accelerate(framework, always=True):
            return theirs, _seconds(lambda: (function(*operands), wait()), 0.0005)

    for count in (count for count in _GPU_COUNTS if count * n * n <= _MOST_GPU_ELEMENTS):
        theirs, ours = compared(operands := _operands(suite[1], count, n, dtype))
        if theirs < 2 * ours:  # Noise could decide this one.
            theirs, ours = map(min, (theirs, ours), compared(operands))
        speedups.append(theirs / ours)
        if theirs > _DECIDED_SECONDS and speedups[-1] > _DECIDED_SPEEDUP:
            break
    return speedups


def fewest_on_gpu(speedups: list[float]) -> float:
    """The batch from which all that were tried win."""
    losses = [i for i, x in enumerate(speedups) if x < MARGIN]
    first = max(losses, default=-1) + 1
    return _GPU_COUNTS[first] if first < len(speedups) else np.inf


def _row_on_gpu(framework: str, suite: Suite, functions: list[Call]) -> list[int]:
    """Each size compiles its kernels, so the one before a range stands for its lower end."""
    fewest = [
        max(
            fewest_on_gpu(speedups_on_gpu(framework, suite, function, n, dtype))
            for function, dtype in itertools.product(functions, suite[2])
        )
        for n in GPU_SIZES
    ]
    both = map(max, [1, *fewest], fewest)
    return [NEVER if count == np.inf else int(count) for count in both]


SUITES = {"numpy": _numpy, "torch": _torch, "jax": _jax, "cupy": _cupy}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog=f"python -m {__spec__.name}", description=__doc__)
    parser.add_argument("framework", choices=SUITES)
    parser.add_argument("rows", nargs="*", help="a function of each row that is wanted")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    options = parser.parse_args(argv)
    suite = SUITES[options.framework](options.device)
    row = _row_on_gpu if options.device == "gpu" else _row_on_cpu
    for names, functions in suite[0].items():
        if not options.rows or set(names.split()) & set(options.rows):
            print(f"{names}: {tuple(row(options.framework, suite, functions))}", flush=True)


if __name__ == "__main__":
    main()
