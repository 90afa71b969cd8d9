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

from solvers.dispatch.call import IGNORE, RAISE, REPORT, run
from solvers.dispatch.operation import CATALOGUE, Operation
from solvers.dispatch.signature import signature_of
from solvers.interop.torch.arrays import TO_TORCH, our_dtype
from solvers.layout import DType, Shape

_library = torch.library.Library("solvers", "DEF")
_parsed = functools.lru_cache(maxsize=256)(ast.literal_eval)


def recorded(operation: Operation, policy: int, tensors: Sequence[Any]) -> tuple[Any, ...]:
    """As `solvers.dispatch.call.run`, through the operator."""
    wanted = _results(operation, policy, tensors)
    operator, (operation, numbers) = _define(type(operation)), operation.split()
    # A product keeps a symbolic number symbolic, where torch.tensor would fix its value.
    numbers = [torch.ones((), dtype=torch.float64, device="cpu") * x for x in numbers]
    arguments = (*tensors, *numbers, *[None] * (len(operation.numbers) - len(numbers)))
    arguments += (repr(tuple(operation)),)
    results = (
        operator.checked(*arguments)
        if policy == RAISE
        else operator.default(*arguments, policy == REPORT)
    )
    results = results if len(wanted) > 1 else (results,)
    return tuple(result if each else None for result, each in zip(results, wanted, strict=True))


def _results(
    operation: Operation, policy: int, tensors: Sequence[Any]
) -> list[tuple[Shape, DType] | None]:
    dtypes, shapes = [our_dtype(x.dtype) for x in tensors], [tuple(x.shape) for x in tensors]
    return signature_of(operation, dtypes, shapes).results(policy == REPORT)


def _operator(kind: type[Operation], fake: bool, *arguments: Any) -> Any:
    count = len(kind.problem.inputs)
    end = count + len(kind.numbers)
    tensors, numbers, (text, *report) = arguments[:count], arguments[count:end], arguments[end:]
    operation = kind(*_parsed(text))
    policy = RAISE if not report else REPORT if report[0] else IGNORE
    if fake:
        if len({x.device for x in tensors}) > 1:
            places = " and ".join(dict.fromkeys(str(x.device) for x in tensors))
            raise ValueError(f"the arrays are on {places}: move them to one device")
        results = [
            each and tensors[0].new_empty(each[0], dtype=TO_TORCH[each[1]])
            for each in _results(operation, policy, tensors)
        ]
    else:
        results = run(operation.joined([x for x in numbers if x is not None]), tensors, policy)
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


#: Keeps an operator that may wait for the device out of the graphs of mode="reduce-overhead".
_WAITS = [torch.Tag.cudagraph_unsafe] if hasattr(torch.Tag, "cudagraph_unsafe") else []


@functools.cache
def _define(kind: type[Operation]) -> Any:
    name, problem = kind._field_defaults["name"], kind.problem
    inputs = "".join(f"Tensor {each}, " for each in problem.inputs)
    inputs += "".join(f"Tensor? number{i}, " for i in range(len(kind.numbers))) + "str options"
    results = ", ".join(["Tensor"] * len(problem.outputs))
    for overload, last in ("", ", bool return_info"), (".checked", ""):
        tags = _WAITS if overload or problem.reads_back or kind.numbers else []
        _library.define(f"{name}{overload}({inputs}{last}) -> ({results})", tags=tags)
        real, fake = (functools.partial(_operator, kind, is_fake) for is_fake in (False, True))
        _library.impl(name + overload, real, "CompositeExplicitAutograd")
        _library.impl(name + overload, fake, "Meta")
        operator = getattr(getattr(torch.ops.solvers, name), overload[1:] or "default")
        _library.impl(
            name + overload, functools.partial(_refusing_derivatives, operator), "Autograd"
        )
    # The compiler must keep a checked call even if its results are unused, as it may raise.
    torch.fx.node.has_side_effect(operator)
    return getattr(torch.ops.solvers, name)


for _kind in CATALOGUE.values():
    _define(_kind)
