"""JAX's private part: the table of rules by which its primitives are lowered for the CPU.

Differentiation and vmap come before that, so they stay JAX's own.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import jax
from jax._src.interpreters import mlir
from jax._src.lax import linalg

from solvers.acceleration.limits import LIMITS
from solvers.acceleration.router import Router


def _routed(
    router: Router, name: str, rule: Callable[..., Any], context: Any, *values: Any, **options: Any
) -> Any:
    module = context.module_context
    # An exported program would need our handler wherever it is loaded.
    if module.lowering_parameters.for_export or list(module.platforms) != ["cpu"]:
        return rule(context, *values, **options)
    shapes = tuple(x.shape for x in context.avals_in)
    return router.call(name, shapes, rule, (context, *values), options)


def hook(router: Router) -> Callable[[], None]:
    table = mlir._platform_specific_lowerings["cpu"]
    primitives = {name: getattr(linalg, f"{name}_p") for name in LIMITS["jax"]}
    before = {x: table[x] for x in primitives.values() if x in table}
    if not hasattr(mlir.LoweringParameters(), "for_export"):
        raise AttributeError("a rule cannot tell whether a program is being exported")
    entries = {name: before.get(x) or mlir._lowerings[x] for name, x in primitives.items()}
    for name, entry in entries.items():
        rule = functools.partial(_routed, router, name, getattr(entry, "rule", entry))
        mlir.register_lowering(primitives[name], rule, "cpu")
    router.on_change = jax.clear_caches
    jax.clear_caches()

    def restore() -> None:
        for primitive in primitives.values():
            del table[primitive]
        table.update(before)
        router.on_change = None
        jax.clear_caches()

    return restore
