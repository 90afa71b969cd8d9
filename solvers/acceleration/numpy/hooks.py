"""NumPy's private part: the module of gufuncs that `numpy.linalg` calls.

The public functions stay NumPy's, with their checks, their casts and their wrapping of subclasses.
"""

from __future__ import annotations

import sys
import types
from collections.abc import Callable
from typing import Any

from solvers.acceleration.limits import LIMITS
from solvers.acceleration.router import Function, Router

#: NumPy 2.0 has two gufuncs in the place of each of these, for wide and for tall matrices.
_SPLIT = {"qr_r_raw": "qr_r_raw_{}", "svd": "svd_{}", "svd_f": "svd_{}_f", "svd_s": "svd_{}_s"}


def _routed(router: Router, name: str, gufunc: Callable[..., Any]) -> Callable[..., Any]:
    function = Function(name)

    def routed(*operands: Any, **options: Any) -> Any:
        a = operands[0]
        shapes = (a.shape, operands[1].shape) if name == "solve" else (a.shape,)
        if router.passes_on(function, shapes):
            return gufunc(*operands, **options)
        return router.call(function, shapes, gufunc, operands, options)

    router.entrances.add(routed.__code__)
    return routed


def hook(router: Router) -> Callable[[], None]:
    linalg: Any = sys.modules["numpy.linalg._linalg"]
    original = linalg._umath_linalg
    members = dict(vars(original))
    for name in LIMITS["numpy"]:
        for each in [name] if name in members else map(_SPLIT[name].format, "mn"):
            members[each] = _routed(router, name, members[each])
    linalg._umath_linalg = types.SimpleNamespace(**members)
    return lambda: setattr(linalg, "_umath_linalg", original)
