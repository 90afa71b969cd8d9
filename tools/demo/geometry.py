"""From a disparity map to one small problem for each pixel, and from the answers to normals.

The camera looks along z, with x to the right and y down.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[Any]

WIDTH = 5
# A line holds at most WIDTH pixels of a window, so one more always fixes a plane.
LEAST_POINTS = WIDTH + 1
# A neighbour whose disparity differs by more pixels than this lies across an edge.
EDGE = 1.0

_DV, _DU = np.indices((WIDTH, WIDTH)).reshape(2, -1) - WIDTH // 2


@dataclass(frozen=True)
class Camera:
    """A rectified stereo pair. `offset` is the distance between the two principal points."""

    focal: float
    cx: float
    cy: float
    offset: float
    baseline: float


# In pixels and millimetres, from the documentation of skimage.data.stereo_motorcycle.
MOTORCYCLE = Camera(focal=994.978, cx=311.193, cy=254.877, offset=31.086, baseline=193.001)


class Windows:
    """The window around each pixel that has a disparity and enough neighbours on its surface."""

    def __init__(self, disparity: Array, camera: Camera) -> None:
        # Missing pixels come as NaN or as Inf. As NaN they fail every comparison below.
        known = np.where(np.isfinite(disparity), disparity + np.float64(camera.offset), np.nan)
        padded = np.pad(known, WIDTH // 2, constant_values=np.nan)
        around = sliding_window_view(padded, (WIDTH, WIDTH)).reshape(*known.shape, -1)
        inside = abs(around - known[..., None]) <= EDGE

        self.camera = camera
        self.mask: Array = inside.sum(-1) >= LEAST_POINTS
        self.inside: Array = inside[self.mask]
        self.counts: Array = self.inside.sum(-1)
        self.centre: Array = known[self.mask]
        self.around: Array = np.where(self.inside, around[self.mask], self.centre[:, None])
        v, u = np.nonzero(self.mask)
        self.u: Array = u - camera.cx
        self.v: Array = v - camera.cy

    def covariances(self) -> Array:
        """The 3 x 3 covariance of each window's points in space, in square millimetres."""
        scale = self.camera.baseline / self.around
        u, v = self.u[:, None] + _DU, self.v[:, None] + _DV
        points = np.stack([u * scale, v * scale, self.camera.focal * scale], axis=1)
        weights = (self.inside / self.counts[:, None])[:, None]
        points -= np.einsum("nik,njk->nij", points, weights)
        covariances: Array = np.einsum("nik,njk->nij", points * weights, points)
        return covariances.astype(np.float32)

    def plane_equations(self) -> tuple[Array, Array]:
        """`a` and `b` for each window's plane; a row of zeros drops a point from the fit.

        Over a plane in space, disparity is linear in the pixel's coordinates. Fitting it there
        puts the error where the measurement has it.
        """
        design = np.stack([_DU, _DV, np.ones_like(_DU)], axis=-1).astype(np.float32)
        steps = (self.around - self.centre[:, None]).astype(np.float32)
        return design * self.inside[..., None], steps[..., None]

    def plane_normals(self, solution: Array) -> Array:
        """The unit normals of the planes that solve `plane_equations`."""
        along_u, along_v, shift = solution[..., 0].T
        z = (self.centre + shift - along_u * self.u - along_v * self.v) / self.camera.focal
        normals = np.stack([along_u, along_v, z], axis=-1)
        return self.facing_camera(normals / np.linalg.norm(normals, axis=-1, keepdims=True))

    def facing_camera(self, normals: Array) -> Array:
        """Choose the sign that points to the side which the camera sees."""
        away = normals[:, 0] * self.u + normals[:, 1] * self.v + normals[:, 2] * self.camera.focal
        return np.where(away[:, None] > 0, -normals, normals)


def random_rotations(count: int) -> Array:
    """Each is the product of two reflections."""
    x = np.random.default_rng(0).standard_normal((2, count, 3, 1))
    first, second = np.eye(3) - 2 * x * x.mT / (x.mT @ x)
    rotations: Array = first @ second
    return rotations
