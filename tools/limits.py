"""Measure the table in acceleration/limits.py: `python -m tools.limits FRAMEWORK [ROW]`."""

import functools
import importlib
import itertools
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import solvers
from solvers.acceleration.limits import NEVER, SIZES

#: We win if we are this much faster, which leaves room for other machines.
MARGIN = 1.15
#: The elements of the largest batch. A size that does not win there is never served.
_MOST_ELEMENTS = 2**19

Calls = dict[str, list[Callable[[Any, Any], Any]]]


def _numpy() -> tuple[Calls, Callable[[Any], Any], list[str]]:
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


def _torch() -> tuple[Calls, Callable[[Any], Any], list[str]]:
    torch = importlib.import_module("torch")
    linalg = torch.linalg

    def with_sides(function: Callable[[Any, Any], Any]) -> list[Callable[[Any, Any], Any]]:
        return [function, lambda a, b: function(a, a)]

    def unmoved(a: Any) -> Any:
        return torch.arange(1, a.shape[-1] + 1, dtype=torch.int32).repeat(len(a), 1)

    calls: Calls = {
        "_cholesky_solve_helper": with_sides(lambda a, b: torch.cholesky_solve(b, a)),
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
    return calls, torch.from_numpy, ["float32", "float64", "complex64"]


def _jax() -> tuple[Calls, Callable[[Any], Any], list[str]]:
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

    def waiting(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        compiled = jax.jit(function)
        return lambda a, b: jax.block_until_ready(compiled(a, b))

    calls = {names: list(map(waiting, each)) for names, each in plain.items()}
    return calls, jax.numpy.asarray, ["float32", "float64", "complex64"]


def _seconds(function: Callable[[Any, Any], Any], a: Any, b: Any) -> float:
    """The least time, since load on the machine only ever adds to it."""
    function(a, b)
    times, end = list[float](), time.perf_counter() + 0.01
    while len(times) < 5 or time.perf_counter() < end:
        start = time.perf_counter()
        function(a, b)
        times.append(time.perf_counter() - start)
    return min(times)


def _wins(framework: str, function: Callable[[Any, Any], Any], a: Any, b: Any) -> bool:
    theirs = _seconds(function, a, b)
    with solvers.accelerate(framework, always=True):  # type: ignore[arg-type]
        return _seconds(function, a, b) * MARGIN < theirs


def _operands(count: int, n: int, dtype: str) -> tuple[Any, Any]:
    x = np.random.default_rng(0).standard_normal((count, n, n))
    a = x @ x.mT / (4 * n) + 0.7 * np.eye(n) + np.triu(x, 1) / n  # Its lower triangle is definite.
    return a.astype(dtype), np.ones((count, n, 1), dtype)


def main(framework: str, *chosen: str) -> None:
    """Print a line for each function. Both ends of each range of sizes must win."""
    calls, adopt, dtypes = {"numpy": _numpy, "torch": _torch, "jax": _jax}[framework]()

    def fewest(functions: list[Callable[[Any, Any], Any]], low: int, high: int) -> int:
        count = 2
        for n, function, dtype in itertools.product((low, high), functions, dtypes):

            def wins(count: int, n: int = n, f: Any = function, dtype: str = dtype) -> bool:
                operands = list(map(adopt, _operands(count, n, dtype)))
                return _wins(framework, f, *operands) or _wins(framework, f, *operands)

            most = _MOST_ELEMENTS // high**2
            if not wins(most):
                return NEVER
            while count < most and not wins(count):
                count *= 2
        return count

    ranges = list(zip([2, *(n + 1 for n in SIZES)], SIZES, strict=False))
    for names, functions in calls.items():
        if chosen and names not in chosen:
            continue
        counts = tuple(fewest(functions, *each) for each in ranges)
        print(f"{names}: {counts}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
