"""The emulation must give right answers for right kernels, and show up wrong ones."""

import shutil

import numpy as np
import pytest

from solvers.kernels.gpu import cache
from tests.emulation import CXX, EmulatedRuntime

pytestmark = pytest.mark.skipif(not shutil.which(CXX), reason=f"needs a C++ compiler ({CXX})")

THREADS = 128
KERNEL = """#line 1 "probe.cu"
extern char shared_bytes[];
void meet_cluster();
struct Arguments { long long *out, which; };
void probe(Arguments a) {
  const int t = threadIdx.x;
  int *shared = reinterpret_cast<int *>(shared_bytes);
  long long &out = a.out[t];
  switch (a.which) {
    case 0: out = exchange_in_group(t, 3, 8) + 1000 * exchange(t, t % EMULATED_LANES ^ 1); break;
    case 1: out = wave_votes_of(t % 3 == 0); break;
    case 2: out = 2 * __syncthreads_or(t == 70), out += __syncthreads_or(0); break;
    case 3: shared[t] = t, __syncthreads(), out = shared[127 - t]; break;
    case 4: shared[t] = t, out = shared[127 - t]; break;
    case 5: if (t != 5) exchange(t, 0); break;
    case 6: t == 5 ? exchange(t, 0) : wave_votes_of(true); break;
    case 7: if (t < 64) __syncthreads(); break;
    case 8: shared[t + 1] = t; break;
    case 9: if (blockIdx.x) meet_cluster(); break;
    case 10:
      shared[t] = blockIdx.x;
      if (t % 2 == blockIdx.x) out = t;
      meet_cluster();
      if (t % 2 != blockIdx.x) out += 1000 * shared[t];
  }
}
"""


@pytest.fixture(params=[0, 1], ids=["32 lanes", "64 lanes"])
def runtime(request):
    return EmulatedRuntime(request.param)


def run(runtime, which, cluster=1):
    source = f"constexpr int CLUSTER = {cluster};\n{KERNEL}"
    function = runtime.load(cache.compiled(runtime.compiler, "probe", source), "probe")
    out = np.zeros(THREADS, np.int64)
    words = np.array([0, out.ctypes.data, which], np.int64)
    words[0] = words[1:].ctypes.data
    runtime.launcher(function, cluster, THREADS, 4 * THREADS)(0, words.ctypes.data)
    return out


def test_shuffles_votes_and_barriers_in_both_orders(runtime):
    t, lanes = np.arange(THREADS), runtime.limits.lanes
    votes = np.packbits(t % 3 == 0, bitorder="little").view(f"u{lanes // 8}").astype(np.int64)
    answers = [t // 8 * 8 + 3 + 1000 * (t ^ 1), votes.repeat(lanes), 2, t[::-1]]
    for which, expected in enumerate(answers):
        for _ in range(2):
            np.testing.assert_array_equal(run(runtime, which), expected)


def test_a_missing_barrier_shows_at_each_end_in_turn(runtime):
    unwritten = [np.flatnonzero(run(runtime, 4) == -1).tolist() for _ in range(2)]
    assert sorted(unwritten) == [[*range(64)], [*range(64, 128)]]


@pytest.mark.parametrize(
    ("which", "fault"),
    [(5, "lanes of a wave"), (6, "lanes of a wave"), (7, "waves of a block"), (8, "wrote past")],
)
def test_a_faulty_kernel_is_reported(runtime, which, fault):
    with pytest.raises(AssertionError, match=fault):
        run(runtime, which)


def test_the_blocks_of_a_cluster_meet_and_keep_their_own_shared_memory():
    runtime, t = EmulatedRuntime(0), np.arange(THREADS)
    for _ in range(2):
        np.testing.assert_array_equal(run(runtime, 10, cluster=2), t + 1000 * (1 - t % 2))
    with pytest.raises(AssertionError, match="blocks of a cluster"):
        run(runtime, 9, cluster=2)
