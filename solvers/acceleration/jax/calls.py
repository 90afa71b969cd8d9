"""JAX's primitives, by our array functions. Each function here has its primitive's parameters."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import mlir

from solvers.acceleration.router import SERVED, Declined
from solvers.acceleration.singular import tolerance
from solvers.context import Context
from solvers.interop.jax import handler
from solvers.layout import LETTERS
from solvers.linalg.cholesky import cholesky
from solvers.linalg.eigen import eigh
from solvers.linalg.householder import qr
from solvers.linalg.lu import lu_factor, solve_triangular
from solvers.linalg.nonsymmetric import eig, eigvals
from solvers.linalg.singular import svd, svdvals

#: Up to this many pivots, following each row through the interchanges is one fused loop.
_MOST_UNROLLED = 32


def _cholesky(a: Any) -> Sequence[Any]:
    return [cholesky(a, check=False)]


def _eigh(a: Any, *, lower: bool, sort_eigenvalues: bool) -> Sequence[Any]:
    return eigh(a, "L" if lower else "U", check=False)[::-1]


def _eig(
    a: Any, *, compute_right_eigenvectors: bool, enable_eigvec_derivs: bool = False
) -> Sequence[Any]:
    return eig(a, check=False) if compute_right_eigenvectors else [eigvals(a, check=False)]


def _lu(a: Any) -> Sequence[Any]:
    lu, pivots = lu_factor(a, check=False)
    pivots, m, k = pivots - 1, a.shape[-2], pivots.shape[-1]
    if k > _MOST_UNROLLED:
        return lu, pivots, jax.lax.linalg.lu_pivots_to_permutation(pivots, m)
    rows = jnp.broadcast_to(jnp.arange(m, dtype=pivots.dtype), a.shape[:-1])
    for j in reversed(range(k)):
        other = pivots[..., j : j + 1]
        rows = jnp.where(rows == j, other, jnp.where(rows == other, j, rows))
    return lu, pivots, rows


def _qr(a: Any, *, full_matrices: bool) -> Sequence[Any]:
    if full_matrices and a.shape[-2] > 2 * a.shape[-1]:
        raise Declined("we are no faster at the complete Q of a tall matrix")
    return qr(a, "complete" if full_matrices else "reduced")


def _svd(a: Any, *, full_matrices: bool, compute_uv: bool) -> Sequence[Any]:
    if not compute_uv:
        return [svdvals(a, check=False)]
    u, s, vh = svd(a, full_matrices, check=False)
    return s, u, vh


def _triangular_solve(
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
    trans: Any = "N" if not transpose_a else "C" if conjugate_a else "T"
    options = {"lower": lower, "left": left_side, "unit": unit_diagonal}
    return [solve_triangular(a, b, trans=trans, check=False, return_info=False, **options)]


#: Each function, and the place of the result that is not finite if anything has gone wrong.
_FUNCTIONS: dict[str, tuple[Callable[..., Sequence[Any]], int]] = {
    "cholesky": (_cholesky, 0),
    "eigh": (_eigh, 1),
    "eig": (_eig, 0),
    "lu": (_lu, 0),
    "qr": (_qr, 1),
    "svd": (_svd, 0),
    "triangular_solve": (_triangular_solve, 0),
}

#: A step that is lowered by a given rule of JAX's own.
_original = Primitive("solvers_original")
_original.multiple_results = True
_original.def_abstract_eval(lambda *_, rule, results: results)
mlir.register_lowering(_original, lambda context, *values, rule, results: rule(context, *values))


def _is_regular(name: str, a: Any, factor: Any) -> Any:
    """Whether singular.py would doubt no matrix."""
    if name not in ("cholesky", "lu"):
        return True
    pivots = abs(jnp.diagonal(factor, 0, -2, -1))
    if name == "lu":
        return (pivots > tolerance(a) * abs(a).max(-2)[..., : pivots.shape[-1]]).all()
    return (pivots**2 > tolerance(a) * abs(jnp.diagonal(a, 0, -2, -1))).all()


def serve(
    name: str, rule: Callable[..., Any], arguments: Sequence[Any], options: dict[str, Any]
) -> tuple[Any, str]:
    context, *values = arguments
    function, checked = _FUNCTIONS[name]
    known = inspect.signature(function).parameters
    if any(value not in (None, False) for key, value in options.items() if key not in known):
        raise Declined("an option that we do not take")
    if any(x.dtype not in LETTERS for x in context.avals_in):
        raise Declined("the dtype")
    if getattr(context.module_context.axis_context, "num_devices", 0) != 1:
        raise Declined("the program is mapped over devices")
    if not handler.is_available():
        raise Declined("our native handler could not be built")
    own = functools.partial(rule, **options)

    def computed(*operands: Any) -> Any:
        with Context("cpu"):
            found = list(function(*operands, **{k: v for k, v in options.items() if k in known}))
        # JAX's own code says what becomes of a matrix that fails, and of NaN and Inf.
        return jax.lax.cond(
            jnp.isfinite(found[checked]).all() & _is_regular(name, operands[0], found[0]),
            lambda: found,
            lambda: _original.bind(*operands, rule=own, results=tuple(context.avals_out)),
        )

    return mlir.lower_fun(computed)(context, *values), SERVED
