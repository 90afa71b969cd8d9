"""A toy framework, with its own tensor, allocator and stream, on top of `solvers.batched`."""

import math

import numpy as np

import solvers
from solvers import Batch, batched

DEVICE = solvers.devices()[-1]


def new_stream():
    if not DEVICE.startswith("cuda"):
        return 0
    from cuda.bindings import driver

    driver.cuCtxSetCurrent(driver.cuDevicePrimaryCtxRetain(int(DEVICE[5:]))[1])
    return int(driver.cuStreamCreate(1)[1])


class Pool:
    """Lends blocks out again by size. That is safe, as all work is on one stream."""

    def __init__(self, stream):
        self.system = solvers.Context(DEVICE, stream=stream)  # Stands in for your own malloc.
        self.idle, self.blocks_made = {}, 0

    def __call__(self, nbytes, stream):
        shelf = self.idle.setdefault(nbytes, [])
        self.blocks_made += not shelf
        loan = Loan(shelf.pop() if shelf else self.system.empty(nbytes, "uint8"), shelf)
        return loan.block.ptr, loan


class Loan:
    def __init__(self, block, shelf):
        self.block, self.shelf = block, shelf

    def __del__(self):
        self.shelf.append(self.block)


STREAM = new_stream()
POOL = Pool(STREAM)

# All that a framework has to write starts here.

CONTEXT = solvers.Context(DEVICE, stream=STREAM, allocator=POOL)


class Tensor:
    """A batch of float64 matrices."""

    def __init__(self, shape, memory=None):
        self.shape = shape
        self.ptr, self.owner = memory or POOL(8 * math.prod(shape), STREAM)

    @property
    def batch(self):
        return Batch(self.ptr, "float64", self.shape)

    def qr(self):
        count, m, n = self.shape
        q, r = Tensor((count, m, min(m, n))), Tensor((count, min(m, n), n))
        batched.qr(CONTEXT, self.batch, q.batch, r.batch)
        return q, r


if __name__ == "__main__":
    values = np.random.default_rng(0).standard_normal((1000, 5, 3))
    uploaded = CONTEXT.asarray(values)
    a = Tensor(values.shape, (uploaded.ptr, uploaded))
    for _ in range(100):
        q, r = a.qr()
    q, r = (x.owner.block.numpy().view(float).reshape(x.shape) for x in (q, r))
    assert np.allclose(q @ r, values)
    assert POOL.blocks_made < 20
    print(f"100 batches factored on {DEVICE} with {POOL.blocks_made} blocks of memory")
