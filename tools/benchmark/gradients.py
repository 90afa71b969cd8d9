"""The rows that time a forward and a backward pass together.

Their inputs are the operation's own and then a cotangent for each result. Their outputs are its
results and then a gradient for each input.
"""

from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]
#: The operations that return a tuple.
SEVERAL = ("qr", "eigh", "svd")


def _split(op: str, arrays: tuple[Any, ...]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    count = 2 if op == "solve" else 1
    return arrays[:count], arrays[count:]


def _with_results_as_tuple(op: str, function: Function) -> Function:
    return lambda *inputs: tuple(function(*inputs)) if op in SEVERAL else (function(*inputs),)


def by_torch(torch: Any, op: str, function: Function) -> Function:
    """Differentiate `function` with PyTorch's autograd."""
    forward = _with_results_as_tuple(op, function)

    def both(*arrays: Any) -> tuple[Any, ...]:
        inputs, cotangents = _split(op, arrays)
        leaves = [x.detach().requires_grad_() for x in inputs]
        results = forward(*leaves)
        return (*results, *torch.autograd.grad(results, leaves, cotangents))

    return both


def by_jax(jax: Any, op: str, function: Function) -> Function:
    """Differentiate `function` with JAX, which may then compile both passes as one."""
    forward = _with_results_as_tuple(op, function)

    def both(*arrays: Any) -> tuple[Any, ...]:
        inputs, cotangents = _split(op, arrays)
        results, backward = jax.vjp(forward, *inputs)
        # JAX's complex gradients are the conjugates of PyTorch's.
        gradients = backward(tuple(x.conj() for x in cotangents))
        return (*results, *(x.conj() for x in gradients))

    return both
