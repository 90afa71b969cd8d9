// The diagonal of S^+, and the rank. A thread owns one value. Any size; no shared memory.

#include "singular/results.cuh"

struct Arguments {
  Batch<const Real> s;  // descending, or all NaN
  Batch<Real> weights;
  Batch<int> rank;
  Index count, n;
  double rcond;
};

KERNEL(256) invert_values(const Arguments args) {
  each_index(args.count * args.n, [&](Index e) {
    const Index matrix = e / args.n, j = e % args.n;
    const Real largest = args.s(matrix), cutoff = largest * Real(args.rcond);
    const auto is_kept = [&](Index i) { return i < args.n && args.s(matrix, i) > cutoff; };
    args.weights(matrix, j) = singular::inverse_above(args.s(matrix, j), cutoff);
    if (is_kept(j) && !is_kept(j + 1)) args.rank(matrix) = j + 1;
    if (j == 0 && !is_kept(0)) args.rank(matrix) = largest == largest ? 0 : -1;
  });
}
