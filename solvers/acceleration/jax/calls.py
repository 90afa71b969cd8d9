"""JAX's primitives, by our operations.

Each function here takes what runs an operation, and then its primitive's parameters.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import mlir

from solvers.acceleration import singular
from solvers.acceleration.jax import gpu
from solvers.acceleration.router import OTHER_PIVOTS, SERVED, Declined, Function
from solvers.dispatch.operation import Operation
from solvers.interop.jax import handler
from solvers.interop.jax.callback import Call
from solvers.interop.jax.lowering import compute
from solvers.layout import LETTERS
from solvers.linalg.cholesky import Cholesky
from solvers.linalg.eigen import Eigh
from solvers.linalg.householder import Qr
from solvers.linalg.lu import LuFactor, SolveTriangular
from solvers.linalg.nonsymmetric import Eig, Eigvals
from solvers.linalg.singular import Svd, Svdvals

#: From an operation and its inputs, a place for each output. `info` may be None.
Run = Callable[..., Sequence[Any]]

#: Up to this many pivots, following each row through the interchanges is one fused loop.
_MOST_UNROLLED = 32


def _cholesky(run: Run, a: Any) -> Sequence[Any]:
    c, info = run(Cholesky(), a)
    return [c if info is None else jnp.where(info[..., None, None] == 0, c, _nan(c))]


def _nan(x: Any) -> Any:
    return complex(jnp.nan, jnp.nan) if x.dtype.kind == "c" else jnp.nan


def _eigh(run: Run, a: Any, *, lower: bool, sort_eigenvalues: bool) -> Sequence[Any]:
    w, v, _ = run(Eigh(bool(lower)), a)
    return v, w


def _eig(
    run: Run, a: Any, *, compute_right_eigenvectors: bool, enable_eigvec_derivs: bool = False
) -> Sequence[Any]:
    return run(Eig(), a)[:2] if compute_right_eigenvectors else run(Eigvals(), a)[:1]


def _lu(run: Run, a: Any) -> Sequence[Any]:
    if a.dtype.kind == "c" and run is not _on_cpu:
        raise Declined(OTHER_PIVOTS)
    lu, pivots, _ = run(LuFactor(), a)
    pivots, m, k = pivots - 1, a.shape[-2], pivots.shape[-1]
    if k > _MOST_UNROLLED:
        return lu, pivots, jax.lax.linalg.lu_pivots_to_permutation(pivots, m)
    rows = jnp.broadcast_to(jnp.arange(m, dtype=pivots.dtype), a.shape[:-1])
    for j in reversed(range(k)):
        other = pivots[..., j : j + 1]
        rows = jnp.where(rows == j, other, jnp.where(rows == other, j, rows))
    return lu, pivots, rows


def _qr(run: Run, a: Any, *, full_matrices: bool) -> Sequence[Any]:
    if full_matrices and a.shape[-2] > 2 * a.shape[-1] and run is _on_cpu:
        raise Declined("we are no faster at the complete Q of a tall matrix")
    return run(Qr("complete" if full_matrices else "reduced"), a)


def _svd(run: Run, a: Any, *, full_matrices: bool, compute_uv: bool) -> Sequence[Any]:
    u, s, vh, _ = run(Svd(bool(full_matrices)) if compute_uv else Svdvals(), a)
    return (s, u, vh) if compute_uv else [s]


def _triangular_solve(
    run: Run,
    a: Any,
    b: Any,
    *,
    left_side: bool,
    lower: bool,
    transpose_a: bool,
    conjugate_a: bool,
    unit_diagonal: bool,
) -> Sequence[Any]:
    a = a.conj() if conjugate_a and not transpose_a else a
    trans = "N" if not transpose_a else "C" if conjugate_a else "T"
    return run(SolveTriangular(bool(lower), bool(left_side), trans, bool(unit_diagonal)), a, b)[:1]


def _is_finite(place: int) -> Callable[[Any, Sequence[Any]], Any]:
    return lambda a, found: jnp.isfinite(found[place])


#: Each function, and a test of its matrix and its results that holds throughout if all is well.
_FUNCTIONS: dict[str, tuple[Callable[..., Sequence[Any]], Callable[[Any, Sequence[Any]], Any]]] = {
    "cholesky": (_cholesky, lambda a, found: singular.sound_in_cholesky(a, found[0])),
    "eigh": (_eigh, _is_finite(1)),
    "eig": (_eig, _is_finite(0)),
    "lu": (_lu, lambda a, found: singular.sound_in_lu(a, found[0])),
    "qr": (_qr, _is_finite(1)),
    "svd": (_svd, _is_finite(0)),
    "triangular_solve": (_triangular_solve, _is_finite(0)),
}

#: A step that is lowered by a given rule of JAX's own.
_original = Primitive("solvers_original")
_original.multiple_results = True
_original.def_abstract_eval(lambda *_, rule, results: results)
mlir.register_lowering(_original, lambda context, *values, rule, results: rule(context, *values))


def _on_cpu(operation: Operation, *operands: Any) -> Sequence[Any]:
    found: Sequence[Any] = compute(Call.of(operation, False, ("cpu", True)), *operands)
    return found


def serve(
    function: Function,
    rule: Callable[..., Any],
    arguments: Sequence[Any],
    options: dict[str, Any],
    may_compile: bool,
) -> tuple[Any, str]:
    context, *values = arguments
    ours, is_sound = _FUNCTIONS[function.name]
    known = inspect.signature(ours).parameters
    if any(value not in (None, False) for key, value in options.items() if key not in known):
        raise Declined("an option that we do not take")
    if any(x.dtype not in LETTERS for x in context.avals_in):
        raise Declined("the dtype")
    if getattr(context.module_context.axis_context, "num_devices", 0) != 1:
        raise Declined("the program is mapped over devices")
    ours = functools.partial(ours, **{k: v for k, v in options.items() if k in known})
    own = functools.partial(rule, **options)

    def on_gpu(*operands: Any) -> Any:
        """A condition would make the host wait for the device."""
        return list(ours(functools.partial(gpu.run, context, may_compile), *operands))

    def on_cpu(*operands: Any) -> Any:
        """JAX's own code says what becomes of a matrix that fails, and of NaN and Inf."""
        if not handler.is_available():
            raise Declined("our native handler could not be built")
        found = list(ours(_on_cpu, *operands))
        return jax.lax.cond(
            is_sound(operands[0], found).all(),
            lambda: found,
            lambda: _original.bind(*operands, rule=own, results=tuple(context.avals_out)),
        )

    return mlir.lower_fun(on_gpu if function.is_on_gpu else on_cpu)(context, *values), SERVED
