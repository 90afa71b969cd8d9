"""JAX's private part: the tables of rules by which its primitives are lowered for a platform.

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
from solvers.acceleration.router import Function, Router

_PLATFORMS = ("cpu", "cuda")


def _routed(
    router: Router,
    name: str,
    platform: str,
    rule: Callable[..., Any],
    context: Any,
    *values: Any,
    **options: Any,
) -> Any:
    module = context.module_context
    # An exported program would need our handler wherever it is loaded.
    if module.lowering_parameters.for_export or list(module.platforms) != [platform]:
        return rule(context, *values, **options)
    shapes = tuple(x.shape for x in context.avals_in)
    return router.call(Function(name, platform != "cpu"), shapes, rule, (context, *values), options)


def hook(router: Router) -> Callable[[], None]:
    if not hasattr(mlir.LoweringParameters(), "for_export"):
        raise AttributeError("a rule cannot tell whether a program is being exported")
    tables = mlir._platform_specific_lowerings
    primitives = {name: getattr(linalg, f"{name}_p") for name in LIMITS["jax"]}
    places = [(name, x) for name in primitives for x in _PLATFORMS]
    before = {(name, x): tables[x].get(primitives[name]) for name, x in places}
    entries = {
        (name, x): before[name, x] or mlir._lowerings[primitives[name]] for name, x in places
    }
    for (name, platform), entry in entries.items():
        rule = functools.partial(_routed, router, name, platform, getattr(entry, "rule", entry))
        mlir.register_lowering(primitives[name], rule, platform)
    router.on_change = jax.clear_caches
    jax.clear_caches()

    def restore() -> None:
        for (name, platform), entry in before.items():
            del tables[platform][primitives[name]]
            if entry:
                tables[platform][primitives[name]] = entry
        router.on_change = None
        jax.clear_caches()

    return restore
