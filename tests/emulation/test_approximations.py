"""The emulation's reciprocals and roots must be as rough as the hardware's, and no rougher."""

import shutil

import numpy as np
import pytest

from solvers.kernels.gpu import cache
from solvers.kernels.gpu.source import Kernel
from tests.emulation import CXX, EmulatedRuntime

pytestmark = pytest.mark.skipif(not shutil.which(CXX), reason=f"needs a C++ compiler ({CXX})")

PROBE = """
struct Arguments { const REAL *x; REAL *out; long long count; };
void platform(Arguments a) {
  for (long long i = threadIdx.x; i < a.count; i += blockDim.x) {
    a.out[i] = rough_reciprocal(a.x[i]), a.out[a.count + i] = rough_rsqrt(a.x[i]);
#if LANES == 32
    a.out[2 * a.count + i] = approximate_reciprocal(a.x[i]);
    a.out[3 * a.count + i] = approximate_rsqrt(a.x[i]);
#endif
  }
}
"""
CUDA, HIP = 0, 1
each_dtype = pytest.mark.parametrize("dtype", ["float32", "float64"])


def probe(x, device=CUDA):
    """What kernels get for 1 / x and 1 / sqrt(x), and then CUDA's bare instructions for those."""
    runtime = EmulatedRuntime(device)
    source = Kernel.of("include/platform.cuh", x.dtype).source(runtime.limits.lanes) + PROBE
    function = runtime.load(cache.compiled(runtime.compiler, "platform", source), "platform")
    out = np.zeros((4, len(x)), x.dtype)
    words = np.array([0, x.ctypes.data, out.ctypes.data, len(x)], np.int64)
    words[0] = words[1:].ctypes.data
    runtime.launcher(function, 1, 64, 0)(0, words.ctypes.data)
    return out


def sample(dtype):
    """Numbers from most of the range, and their exact reciprocals and reciprocal roots."""
    rng, most = np.random.default_rng(0), np.finfo(dtype).maxexp - 4
    x = np.ldexp(rng.uniform(1, 2, 10_000), rng.integers(-most, most, 10_000)).astype(dtype)
    return x, 1 / np.array([x, np.sqrt(x, dtype=np.longdouble)])


def worst_ulps(results, exact):
    return (abs(results - exact) / np.spacing(exact.astype(results.dtype))).max(-1)


def test_single_precision_is_off_by_up_to_one_ulp():
    x, exact = sample("float32")
    ulps = worst_ulps(probe(x)[:2], exact)
    assert ((ulps > 0.95) & (ulps < 1)).all()


def test_double_precision_starts_from_20_bits_and_is_completed():
    x, exact = sample("float64")
    results = probe(x)
    assert not (results[2:].view(np.uint64) % 2**32).any()
    errors = abs(results[2:] / exact - 1).max(-1)
    assert ((errors > 2.0**-21) & (errors < 2.0**-19)).all()
    assert (worst_ulps(results[:2], exact) < 2).all()


@each_dtype
def test_subnormal_arguments_and_results_are_flushed(dtype):
    tiny = np.finfo(dtype).smallest_normal
    x = np.array([0.75 * tiny, -0.75 * tiny, 2 / tiny, -2 / tiny, tiny], dtype)
    rough_reciprocal, rough_rsqrt, reciprocal, rsqrt = probe(x)
    assert reciprocal.tolist() == [np.inf, -np.inf, 0, 0, 1 / tiny]
    assert np.signbit(reciprocal[2:4]).tolist() == [False, True]
    assert rsqrt[[0, 1, 4]].tolist() == [np.inf, -np.inf, 1 / np.sqrt(tiny)]
    assert not np.isfinite([rough_reciprocal[:2], rough_rsqrt[:2]]).any()
    assert not rough_reciprocal[2:4].any()


@each_dtype
def test_hip_divides_exactly_and_keeps_subnormal_numbers(dtype):
    x = np.append(sample(dtype)[0], np.finfo(dtype).smallest_normal * np.array([0.75], dtype))
    reciprocal, rsqrt = probe(x, HIP)[:2]
    np.testing.assert_array_equal(reciprocal, 1 / x)
    assert 0.9 < worst_ulps(rsqrt, 1 / np.sqrt(x, dtype=np.longdouble)) < 2
