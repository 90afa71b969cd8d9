"""The pass for vendor routines whose reflectors are wrong on a column near underflow."""

from __future__ import annotations

import numpy as np

from solvers.kernels.gpu.passes import GpuPasses, _extent
from solvers.kernels.passes import WHOLE
from solvers.layout import INT32, Layout, View
from solvers.runtime import Queue


def dither(queue: Queue, a: View) -> None:
    """Perturb matrices of a size near 1 by about one rounding error. A zero matrix stays zero."""
    passes, count = GpuPasses(queue), a.shape[0]
    pointer, owner = queue.allocate(count * INT32.itemsize)
    exponents = View(pointer, Layout.row_major(INT32, count))
    passes.fill(exponents, np.finfo(a.dtype).minexp)
    passes.scan(a, WHOLE, exponents, None)
    passes._run("dither", a.dtype, (a, exponents), _extent(a), a.layout.size)
    del owner
