"""Each operation as a PyTorch operator, for its tracers to record.

An operator returns an empty tensor for a result that is not wanted.
"""

from __future__ import annotations

import ast
import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from solvers.frameworks.torch import TO_TORCH, our_dtype
from solvers.gradients.algebra import Options
from solvers.linalg.call import IGNORE, RAISE, REPORT, run
from solvers.linalg.catalogue import CATALOGUE, Outline, outline

_library = torch.library.Library("solvers", "DEF")
_parsed = functools.lru_cache(maxsize=256)(ast.literal_eval)


def recorded(name: str, options: Options, policy: int, tensors: Sequence[Any]) -> tuple[Any, ...]:
    """As `solvers.linalg.call.run`, through the operator."""
    wanted = _outline(name, options, policy, tensors).results
    overloads = getattr(torch.ops.solvers, name)
    if policy == RAISE:
        results = overloads.checked(*tensors, repr(options))
    else:
        results = overloads.default(*tensors, repr(options), policy == REPORT)
    results = results if len(wanted) > 1 else (results,)
    return tuple(result if each else None for result, each in zip(results, wanted, strict=True))


def _outline(name: str, options: Options, policy: int, tensors: Sequence[Any]) -> Outline:
    dtypes, shapes = [our_dtype(x.dtype) for x in tensors], [tuple(x.shape) for x in tensors]
    return outline(name, options, dtypes, shapes, policy == REPORT)


def _operator(name: str, fake: bool, *arguments: Any) -> Any:
    operation, count, _ = CATALOGUE[name]
    tensors, (text, *report) = arguments[:count], arguments[count:]
    options, policy = _parsed(text), RAISE if not report else REPORT if report[0] else IGNORE
    if fake:
        if len({x.device for x in tensors}) > 1:
            places = " and ".join(dict.fromkeys(str(x.device) for x in tensors))
            raise ValueError(f"the arrays are on {places}: move them to one device")
        results = [
            each and tensors[0].new_empty(each[0], dtype=TO_TORCH[each[1]])
            for each in _outline(name, options, policy, tensors).results
        ]
    else:
        results = run(operation, tensors, options, policy)
    results = [tensors[0].new_empty(0) if each is None else each for each in results]
    return tuple(results) if len(results) > 1 else results[0]


def _refusing_derivatives(operator: Any, *arguments: Any) -> Any:
    """A recorded graph calls the operator without the Function, and would get zeros in silence."""
    for x in arguments:
        if isinstance(x, torch.Tensor) and (
            (x.requires_grad and torch.is_grad_enabled())
            or (torch._C._is_fwd_grad_enabled() and forward_ad.unpack_dual(x).tangent is not None)
        ):
            raise NotImplementedError(
                f"{operator} in a recorded graph has no derivative: run the graph under no_grad"
            )
    with torch._C._AutoDispatchBelowAutograd():
        return operator(*arguments)


def _define(name: str, overload: str, last: str, tags: Sequence[Any]) -> None:
    inputs = "".join(f"Tensor x{i}, " for i in range(CATALOGUE[name].inputs))
    results = ", ".join(["Tensor"] * CATALOGUE[name].results)
    _library.define(f"{name}{overload}({inputs}str options{last}) -> ({results})", tags=tags)
    real, fake = (functools.partial(_operator, name, is_fake) for is_fake in (False, True))
    _library.impl(name + overload, real, "CompositeExplicitAutograd")
    _library.impl(name + overload, fake, "Meta")
    operator = getattr(getattr(torch.ops.solvers, name), overload[1:] or "default")
    _library.impl(name + overload, functools.partial(_refusing_derivatives, operator), "Autograd")


#: Keeps an operator that may wait for the device out of the graphs of mode="reduce-overhead".
_WAITS = [torch.Tag.cudagraph_unsafe] if hasattr(torch.Tag, "cudagraph_unsafe") else []
for _name in CATALOGUE:
    _define(_name, "", ", bool return_info", _WAITS if _name in ("lstsq", "pinv") else [])
    _define(_name, ".checked", "", _WAITS)
