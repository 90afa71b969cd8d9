// Raises each eigenvalue to the one before it, where a vendor's rounding has left it lower. A fall
// that rounding cannot explain is a failure. A wave owns a matrix. Any size; no shared memory.

#include "include/batch.cuh"
#include "include/range.cuh"

struct Arguments {
  Batch<Real> values;
  Batch<int> unconverged;
  Index count, length;
};

KERNEL(256) make_ascending(const Arguments args) {
  const int lane = threadIdx.x % LANES;
  const Index waves = Index(gridDim.x) * blockDim.x / LANES;
  for (Index matrix = (Index(blockIdx.x) * blockDim.x + threadIdx.x) / LANES; matrix < args.count;
       matrix += waves) {
    const auto w = [&](Index i) -> Real & { return args.values(matrix, i); };
    bool falls = false;
    for (Index i = lane + 1; i < args.length; i += LANES) falls |= w(i) < w(i - 1);
    if (!any_lane(falls) || lane != 0) continue;
    const Real rounding = args.length * EPSILON * larger(fabs(w(0)), fabs(w(args.length - 1)));
    for (Index i = 1; i < args.length; ++i) {
      if (w(i) < w(i - 1) - rounding) args.unconverged(matrix) = 1;
      if (w(i) < w(i - 1)) w(i) = w(i - 1);
    }
  }
}
