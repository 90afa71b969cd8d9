"""Finding a call's plan without running it."""

from __future__ import annotations

from collections.abc import Callable

from solvers.dispatch.call import Planned, explaining
from solvers.dispatch.operation import CATALOGUE
from solvers.options import brief


def planned(function: Callable[..., object], *arguments: object, **options: object) -> Planned:
    module = str(getattr(function, "__module__", ""))
    name = getattr(function, "__name__", "")
    is_driver = module == "solvers.batched.drivers"
    if not (is_driver or (module.startswith("solvers.linalg.") and name in CATALOGUE)):
        raise TypeError(
            "explain takes an array function or a driver, and then its arguments, as in "
            f"explain(solvers.qr, a), not {brief(function)}"
        )
    token = explaining.set(True)
    try:
        function(*arguments, **options)
    except Planned as found:
        return found
    finally:
        explaining.reset(token)
    raise TypeError(f"{name} would not run on these arrays: pass ones that have memory")


def explain(function: Callable[..., object], *arguments: object, **options: object) -> str:
    """The path that a call would take, without running or compiling anything.

    `function` is an array function, or a driver of `solvers.batched`. The wording is for people,
    and may change.

    Examples
    --------
    >>> import numpy as np, solvers
    >>> solvers.explain(solvers.qr, np.ones((1000, 1000)), mode="r")
    'cpu: ...LAPACK...'
    """
    found = planned(function, *arguments, **options)
    return f"{found.device}: {found.plan.path}"
