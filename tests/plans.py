"""What the plan for a call is made of. The wording of `solvers.explain` is free to change."""

import functools
import inspect

import pytest

from solvers.dispatch.explain import planned
from solvers.kernels.gpu.launch import Launch
from solvers.planning.steps import Steps

#: For the blocked sizes, Hopper has kernels of its own.
each_generation = pytest.mark.parametrize("generation", ["newest", "older"])
before_hopper = pytest.mark.parametrize("generation", ["older"])


def within(plan):
    """The plan, and all those that it lists as its parts."""
    return [plan, *(each for part in getattr(plan, "parts", ()) for each in within(part))]


def of(function, *arguments, **options):
    return within(planned(function, *arguments, **options).plan)


def launches(*call, **options):
    return [plan for plan in of(*call, **options) if isinstance(plan, Launch)]


def fused(*call, **options):
    """The kernels' names, if the call is nothing but launches of them."""
    if any(isinstance(plan, Steps) for plan in of(*call, **options)):
        return []
    return [plan.kernel.entry for plan in launches(*call, **options)]


def _functions(thing):
    if isinstance(thing, functools.partial):
        thing = (thing.func, *thing.args)
    if isinstance(thing, tuple):
        return [each for part in thing for each in _functions(part)]
    return [thing] if inspect.isfunction(thing) else []


def algorithms(*call, **options):
    """The functions that its plans of several steps run."""
    steps = [plan for plan in of(*call, **options) if isinstance(plan, Steps)]
    return _functions(tuple(plan.algorithm for plan in steps))


def methods(*call, **options):
    """The modules of those: "blocked", "tall", "wide", or "general" for the vendor's routines.

    Hopper's "strips" count as blocked.
    """
    modules = (each.__module__.rpartition(".")[2] for each in algorithms(*call, **options))
    return {"blocked" if module == "strips" else module for module in modules}
