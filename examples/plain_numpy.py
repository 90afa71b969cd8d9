"""A program that knows nothing of `solvers`: it fits a plane to each of many patches of points.

Run it as it is, and then as `python -m solvers run --report examples/plain_numpy.py`.
"""

import time

import numpy as np

if __name__ == "__main__":
    patches = np.random.default_rng(0).standard_normal((100_000, 12, 3)) * [1, 1, 0.001]
    patches -= patches.mean(1, keepdims=True)

    times = []
    for _ in range(3):  # The first call also loads libraries.
        start = time.perf_counter()
        normals = np.linalg.svd(patches, full_matrices=False).Vh[:, -1]
        times.append(time.perf_counter() - start)

    assert np.allclose(abs(normals[:, 2]), 1, atol=1e-3)
    print(f"{len(normals)} normals in {1000 * min(times):.0f} ms")
