"""Device memory that shows misuse: operands set in padding, and scratch filled with NaN."""

import weakref

import numpy as np

import solvers
from solvers import Batch

PADDING = -77
MARGIN = 64

# The axes from slowest to fastest, the padding after each, and the axes that run backwards.
# An operand with fewer axes takes those it has.
LAYOUTS = {
    "row-major": ((0, 1, 2), 0, ()),
    "column-major": ((0, 2, 1), 0, ()),
    "padded rows": ((0, 1, 2), 3, ()),
    "padded columns": ((0, 2, 1), 1, ()),
    "batch innermost": ((2, 1, 0), 0, ()),
    "backwards": ((0, 1, 2), 0, (0, 1, 2)),
    "padded, rows backwards": ((1, 0, 2), 2, (1,)),
}


def another_context(ctx, **options):
    """A context on the same device and path as `ctx`, but for `options`."""
    return solvers.Context(ctx.device, **{"kernels": ctx.kernels, **options})


class Placed:
    """A host array's values in device memory, with padding all round. `batch` describes them."""

    def __init__(self, ctx, values, layout="row-major"):
        order, padding, backwards = LAYOUTS[layout]
        strides, step = [0] * values.ndim, 2 if padding and values.ndim < 3 else 1
        for axis in reversed([axis for axis in order if axis < values.ndim]):
            strides[axis] = -step if axis in backwards else step
            step = step * values.shape[axis] + padding
        offsets = np.tensordot(strides, np.indices(values.shape), 1)
        start = MARGIN - int(offsets.min(initial=0))
        self._where = start + offsets
        self._before = np.full(step + 2 * MARGIN, PADDING, values.dtype)
        self._before[self._where] = values
        self._array = ctx.asarray(self._before.copy())
        pointer = self._array.ptr + start * values.itemsize
        self.batch = Batch(pointer, values.dtype, values.shape, tuple(strides))

    def read(self):
        """The values now, after checking that the padding is as it was."""
        memory = self._array.numpy().copy()
        values = memory[self._where]
        memory[self._where] = PADDING
        assert (memory == PADDING).all(), "memory outside the operand was written"
        return values

    def assert_unchanged(self):
        assert self._array.numpy().tobytes() == self._before.tobytes(), "an input was changed"


def poison(shape, dtype):
    """What an output holds beforehand: a result that reads it, or leaves it, shows that."""
    return np.full(shape, -99 if np.dtype(dtype).kind == "i" else np.nan, dtype)


class Ledger:
    """An allocator that keeps account. Request number `fail_at`, counted from 1, is refused."""

    def __init__(self, ctx, *, fail_at=None):
        self._ctx = ctx
        self.fail_at = fail_at
        self.requests = self.held = self.peak = 0

    def __call__(self, nbytes, stream):
        self.requests += 1
        if self.requests == self.fail_at:
            raise MemoryError("the test's allocator is full")
        pointer, owner = self._take(nbytes)
        self.held += nbytes
        self.peak = max(self.peak, self.held)
        weakref.finalize(owner, self._release, nbytes)
        return pointer, owner

    def _take(self, nbytes):
        array = self._ctx.empty(nbytes, "uint8")
        return array.ptr, array

    def _release(self, nbytes):
        self.held -= nbytes


class Allocator(Ledger):
    """Its memory has every bit set (NaN, or -1) and guards at both ends, and is never freed."""

    def __init__(self, ctx, *, fail_at=None):
        super().__init__(ctx, fail_at=fail_at)
        self._blocks = []

    def _take(self, nbytes):
        array = self._ctx.asarray(np.full(nbytes // 4 + 3 * MARGIN, -1, "int32"))
        start = -array.ptr % 256
        self._blocks.append((array, start, nbytes))
        return array.ptr + start, _Owner()

    def assert_no_overrun(self):
        for array, start, nbytes in self._blocks:
            memory = array.numpy().view("uint8")
            assert (memory[:start] == 255).all(), "memory before a block was written"
            assert (memory[start + nbytes :] == 255).all(), "memory after a block was written"


class _Owner:
    pass
