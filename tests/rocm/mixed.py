"""One process that alternates between the devices named, from several threads.

python -m tests.rocm.mixed cuda:0 rocm:0 rocm:1 cpu
"""

import itertools
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import solvers
from dynload import hip
from tests import matrices, ratios
from tests.rocm import stand_in

THREADS, ROUNDS = 4, 3


def current_devices(devices):
    index = hip.ffi.new("int *")
    hip.checked.hipGetDevice(index)
    if "cuda:0" not in devices:
        return index[0]
    from cuda.bindings import driver

    return index[0], int(driver.cuCtxGetCurrent()[1])


def alternate(devices, thread):
    hip.checked.hipSetDevice(thread % 2)
    before = current_devices(devices)
    order = devices[thread % len(devices) :] + devices[: thread % len(devices)]
    for turn, kernels in itertools.product(range(ROUNDS), (True, False)):
        a = matrices.normal((5, 3, 3), "float32", seed=thread * ROUNDS + turn)
        b = matrices.normal((5, 3, 2), "float32", seed=99)
        # Every device has work in flight before any is waited for.
        pending = []
        for device in order:
            with solvers.Context(device, kernels=kernels) as ctx:
                pending.append(solvers.solve(ctx.asarray(a), ctx.asarray(b), check=False))
        for device, x in zip(order, pending, strict=True):
            assert x.device == device
            ratios.assert_passes(ratios.solve(a, b, x.numpy()))
        assert current_devices(devices) == before
    return 2 * ROUNDS * len(devices)


def main(*devices):
    warnings.simplefilter("error", RuntimeWarning)
    stand_in.install()
    assert set(devices) <= set(solvers.devices())
    with ThreadPoolExecutor(THREADS) as pool:
        print(sum(pool.map(alternate, itertools.repeat(devices), range(THREADS))))
    for first, second in itertools.permutations(devices, 2):
        a, b = (solvers.Context(device).asarray(np.eye(3)) for device in (first, second))
        with pytest.raises(ValueError, match=f"on {first} and {second}: move them to one device"):
            solvers.solve(a, b)
    print(solvers.Context("gpu").device)


if __name__ == "__main__":
    main(*sys.argv[1:])
