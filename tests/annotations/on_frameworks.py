"""What a type checker must see of the frameworks' arrays."""

from typing import assert_type

import jax
import paddle
import torch
from numpy.typing import NDArray

import solvers


def in_torch(a: torch.Tensor, weights: torch.nn.Parameter, b: NDArray) -> None:
    assert_type(solvers.qr(a), solvers.QRResult[torch.Tensor])
    assert_type(solvers.inv(weights), torch.Tensor)
    assert_type(solvers.solve(a, b, return_info=True), tuple[torch.Tensor, torch.Tensor])


def in_jax(a: jax.Array) -> None:
    assert_type(solvers.eigh(a).eigenvectors, jax.Array)
    assert_type(solvers.lstsq(a, [1.0], a[0, 0]).solution, jax.Array)


def in_paddle(a: paddle.Tensor) -> tuple[paddle.Tensor, int]:
    """Its stubs allow any attribute, so mypy sees ``Tensor | Any``."""
    tensor = solvers.cholesky(a)
    number: int = tensor  # type: ignore
    return tensor, number
