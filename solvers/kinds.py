"""How a type checker finds the kind of array that a call returns.

No framework is imported. Each is recognised by a method whose result is its plain array, so a
`torch.nn.Parameter` gives a `Tensor`. NumPy's arrays and lists match none of those methods, and
give the default.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, TypeVar

import numpy as np

if TYPE_CHECKING:
    import typing_extensions

    #: The kind of a call's results.
    A = typing_extensions.TypeVar("A", default=np.ndarray[Any, np.dtype[Any]])
    #: The same in a named result, whose type may be written without it. Without the bound,
    #: pyright refuses ``lu_solve(*lu_factor(a), b)``.
    Each = typing_extensions.TypeVar("Each", bound=Any, covariant=True, default=Any)
else:  # A default needs Python 3.13.
    A, Each = TypeVar("A"), TypeVar("Each", covariant=True)


class _Tensor(Protocol[Each]):
    """PyTorch's or Paddle's."""

    def detach(self) -> Each: ...


class _Sharded(Protocol[Each]):
    """JAX's."""

    def addressable_data(self, index: int, /) -> Each: ...


class _Chunked(Protocol[Each]):
    """Dask's."""

    def __dask_keys__(self) -> object: ...
    def __pos__(self) -> Each: ...


class _Own(Protocol[Each]):
    def _as_result(self) -> Each: ...


class _Frame(Protocol[Each]):
    def to_numpy(self) -> Each: ...


# This cannot end in NumPy's ArrayLike: a tensor matches that too, and mypy then infers nothing.
Input: TypeAlias = (
    _Tensor[A]
    | _Sharded[A]
    | _Chunked[A]
    | _Own[A]
    | np.ndarray[Any, Any]
    | Sequence[Any]
    | _Frame[A]
)

Assumption: TypeAlias = Literal["gen", "pos"]
Trans: TypeAlias = Literal["N", "T", "C"]
Uplo: TypeAlias = Literal["L", "U", "l", "u"]
QrMode: TypeAlias = Literal["reduced", "complete"]
Driver: TypeAlias = Literal["gelsy", "gelsd", "gelss", "gels"]
