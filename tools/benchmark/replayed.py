"""Timing the linear algebra of a JAX program, which cannot be timed from inside it.

Each of its primitives is run alone, at its shapes, in a compiled loop as long as the program's.
"""

import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from solvers.acceleration.limits import LIMITS


def repeated(function: Callable[..., Any], times: int) -> Callable[..., Any]:
    """A compiled loop of calls. The barrier keeps XLA from making only one of them."""
    jax = importlib.import_module("jax")

    def loop(*operands: Any) -> Any:
        def step(_: Any, state: Any) -> Any:
            return jax.lax.optimization_barrier((state[0], function(*state[0])))

        results = jax.tree.map(jax.numpy.zeros_like, jax.eval_shape(function, *operands))
        return jax.lax.fori_loop(0, times, step, (operands, results))[1]

    compiled = jax.jit(loop)
    return lambda *operands: jax.block_until_ready(compiled(*operands))


def _primitives(jaxpr: Any, times: int = 1) -> Iterator[tuple[Any, int]]:
    """The equations that we would go under, and how often each runs."""
    for equation in jaxpr.eqns:
        name = equation.primitive.name
        if name in LIMITS["jax"]:
            yield equation, times
        for key, inner in equation.params.items():
            if name == "custom_linear_solve" and key == "jaxprs":
                inner = inner.solve
            for each in inner if key == "branches" else [inner]:
                if hasattr(each, "eqns"):
                    found = list(_primitives(each, times * equation.params.get("length", 1)))
                    if found and name in ("while", "cond"):
                        raise ValueError(f"the values decide how often a {name} runs")
                    yield from found


def _operand(kind: Any) -> Any:
    """If square, it is positive definite."""
    x = np.random.default_rng(0).standard_normal(kind.shape)
    m, n = kind.shape[-2:]
    return (x @ x.mT / n + np.eye(n) if m == n else x).astype(kind.dtype)


def linear_algebra_of(program: Callable[[], Any]) -> Callable[[], Any]:
    """What runs those primitives alone, on the default device."""
    jax, loops = importlib.import_module("jax"), []
    for equation, times in _primitives(jax.make_jaxpr(program)()):
        loop = repeated(functools.partial(equation.primitive.bind, **equation.params), times)
        loops.append((loop, [jax.numpy.asarray(_operand(x.aval)) for x in equation.invars]))
    return lambda: [loop(*operands) for loop, operands in loops]
