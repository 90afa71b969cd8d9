"""NumPy's answers, and how far ours are from them in units of float32 rounding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tools.demo.geometry import Array

LIMIT = 30
_EPS = float(np.finfo(np.float32).eps)


class Agreement(NamedTuple):
    """The worst window's difference over what rounding explains, and the same in plain terms."""

    ratio: float
    description: str

    @property
    def holds(self) -> bool:
        """False for NaN too."""
        return self.ratio < LIMIT


def numpy_lstsq(a: Array, b: Array) -> tuple[Array]:
    """Solve by QR: ``numpy.linalg.lstsq`` takes one matrix, and a loop over it is far slower."""
    q, r = np.linalg.qr(a)
    return (np.linalg.solve(r, q.mT @ b),)


def of_eigh(inputs: Sequence[Array], ours: Sequence[Array], theirs: Sequence[Array]) -> Agreement:
    """Compare the eigenvalues, and the eigenvector of the smallest: the normal."""
    (w, v), (exact_w, exact_v) = ours, theirs
    normal, exact = v[..., 0].astype(np.float64), exact_v[..., 0].astype(np.float64)
    sign = np.where((normal * exact).sum(-1, keepdims=True) < 0, -1, 1)
    distance = np.linalg.norm(sign * normal - exact, axis=-1)
    # An eigenvector is only determined to eps |A| over the gap to the next eigenvalue.
    error = np.maximum(distance * (exact_w[:, 1] - exact_w[:, 0]), abs(w - exact_w).max(-1))
    degrees = np.degrees(distance)
    return Agreement(
        float(np.max(error / exact_w[:, 2]) / _EPS),
        f"normals differ by {np.median(degrees):.1e} degrees (median), {degrees.max():.1e} at most",
    )


def of_lstsq(inputs: Sequence[Array], ours: Sequence[Array], theirs: Sequence[Array]) -> Agreement:
    """Compare the planes at each window's points, and the lengths of the residuals."""
    (a, b), (x, squares, *_), (exact,) = inputs, ours, theirs
    moved = a @ (x - exact)
    error = np.maximum(_norm(moved), abs(np.sqrt(squares[:, 0]) - _norm(b - a @ exact)))
    size = np.maximum(_norm(a) * _norm(exact) + _norm(b), np.finfo(np.float32).tiny)
    return Agreement(
        float(np.max(error / size) / _EPS),
        f"planes differ by {abs(moved).max():.1e} px of disparity at most",
    )


def numpy_rotation(a: Array) -> tuple[Array]:
    """Kabsch's method, as it is usually written."""
    u, _, vh = np.linalg.svd(a)
    u[..., -1] *= np.linalg.det(u @ vh)[:, None]
    return (u @ vh,)


def of_rotations(
    known: Array, inputs: Sequence[Array], ours: Sequence[Array], theirs: Sequence[Array]
) -> Agreement:
    """Compare with the rotations that made the input, and with NumPy's."""
    distance = np.maximum(_norm(ours[0] - known), _norm(ours[0] - theirs[0]))
    # A rotation is only determined to eps times the largest singular value over the other two.
    s, degrees = np.linalg.svdvals(inputs[0]), np.degrees(distance) / np.sqrt(2)
    return Agreement(
        float(np.max(distance * (s[:, 1] + s[:, 2]) / s[:, 0]) / _EPS),
        f"they are off by {np.median(degrees):.1e} degrees (median), {degrees.max():.1e} at most",
    )


def _norm(x: Array) -> Array:
    norms: Array = np.linalg.norm(x, axis=(1, 2))
    return norms
