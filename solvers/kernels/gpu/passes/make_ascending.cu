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
  each_index(args.count * LANES, [&](Index thread) {
    const Index matrix = thread / LANES, lane = LANE_ID;
    const auto w = [&](Index i) -> Real & { return args.values(matrix, i); };
    bool falls = false;
    for (Index i = lane + 1; i < args.length; i += LANES) falls |= w(i) < w(i - 1);
    if (!any_lane(falls) || lane != 0) return;
    const Real rounding = args.length * EPSILON * larger(fabs(w(0)), fabs(w(args.length - 1)));
    for (Index i = 1; i < args.length; ++i) {
      if (w(i) < w(i - 1) - rounding) args.unconverged(matrix) = 1;
      if (w(i) < w(i - 1)) w(i) = w(i - 1);
    }
  });
}
