"""Checks on the options that the array functions and the raw drivers share."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

import numpy as np

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

TRANS = ("N", "T", "C")
#: For the values of an option that other libraries take.
_INSTEAD: dict[tuple[str, object], str] = {
    **{("trans", i): f"write {name!r}" for i, name in enumerate(TRANS)},
    **{
        ("assume_a", name): "'gen' takes any matrix, but reads both of its triangles"
        for name in ("sym", "her", "symmetric", "hermitian")
    },
    ("assume_a", "general"): "write 'gen'",
    ("assume_a", "positive definite"): "write 'pos'",
    ("mode", "raw"): "geqrf gives the raw form",
    ("mode", "economic"): "SciPy's 'economic' is 'reduced'",
    ("mode", "full"): "SciPy's 'full' is 'complete'",
}


def brief(value: object) -> str:
    """For a message. An array that was passed in an option's place is not printed."""
    if "Tracer" in type(value).__name__:
        return "a traced value (name this argument in jax.jit's static_argnames)"
    text = repr(value)
    return text if len(text) <= 40 and "\n" not in text else f"this {type(value).__name__}"


def choice(name: str, value: object, allowed: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        is_key = isinstance(value, str) or type(value) is int  # True is no spelling of 1.
        instead = _INSTEAD.get((name, value)) if is_key else None
        raise ValueError(
            f"{name} must be one of {', '.join(map(repr, allowed))}, not {brief(value)}"
            + (f": {instead}" if instead else "")
        )
    # A tracer records an option by its repr, which a subclass of str has its own idea of.
    return value if type(value) is str else allowed[allowed.index(value)]


def is_lower(uplo: object) -> bool:
    if type(uplo) is str and uplo == "L":
        return True
    return choice("UPLO", uplo, ("L", "U", "l", "u")) in "Ll"


def is_definite(assume_a: object) -> bool:
    if type(assume_a) is str and assume_a == "gen":
        return False
    return choice("assume_a", assume_a, ("gen", "pos")) == "pos"


def flag(name: str, value: object) -> bool:
    """Strict, since a string such as "U" or "right" would pass for True."""
    if value is True or value is False:
        return value
    if not isinstance(value, int | np.bool_ | np.integer) or value not in (0, 1):
        raise TypeError(f"{name} must be True or False, not {brief(value)}")
    return bool(value)


def number(name: str, value: Any, has_default: bool = True) -> Any:
    """A float, or a real array without dimensions. A framework may know its value only later."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        if not -math.inf < float(value) < math.inf:
            advice = ": None gives the default" if has_default else ""
            raise ValueError(f"{name} must be finite, but it is {value}{advice}")
        return float(value)
    if getattr(value, "ndim", None) == 0 and (
        "float" in str(value.dtype) or "int" in str(value.dtype)
    ):
        return value * 1  # A copy, since a backward pass reads it again.
    raise TypeError(f"{name} must be a number{' or None' * has_default}, not {brief(value)}")


def refusing_pairs(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """For a function whose first two arguments are another's results, which SciPy takes as a pair.

    Python's own message would be that the last argument is missing, though it was given.
    """

    def checked(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        first = arguments[0] if arguments else None
        # A tuple of arrays with one shape is a matrix or a batch, and no mistake.
        if isinstance(first, tuple) and len({getattr(x, "ndim", 0) for x in first} - {0}) > 1:
            name = function.__name__
            raise TypeError(f"{name} takes the pair as two arguments: write {name}(*pair, ...)")
        return function(*arguments, **options)

    # torch.compile counts its recompilations by code object, so each function needs its own.
    checked.__code__ = checked.__code__.replace(co_name=function.__name__)
    return functools.wraps(function)(checked)
