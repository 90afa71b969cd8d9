// Factors a matrix again if a vendor's QR of it met a column whose squares underflow.
//
// A block owns a matrix of any size, in global memory. Shared memory holds a partial sum for each
// wave. The columns are of a size near 1, so one that has decayed that far is well below a rounding
// error, and is dropped. This is slow on a large matrix, unless most of its columns have decayed.

#include "include/group.cuh"
#include "include/reflector.cuh"
#include "passes/fallback.cuh"

using namespace passes;

struct Arguments {
  Batch<const Scalar> original;
  Batch<Scalar> h, tau;
  Index count, rows, columns;
};

using Block = Group<256>;

// The diagonal of R holds the norm that each reflector was made from.
DEVICE bool is_suspect(Scalar r) { return r != Scalar(0) && abs_squared(r) < SAFE_SQUARES; }

// Packs column k's reflector as LAPACK does, and returns its tau.
DEVICE Scalar eliminate(const BlockMatrix &a, Index k) {
  const Scalar alpha = a(k, k);
  const Index first = k + 1 + threadIdx.x;
  Real below = 0;
  for (Index row = first; row < a.rows; row += Block::SIZE) below += abs_squared(a(row, k));
  const Reflector h = reflector_or_identity(alpha, Block::sum(below, shared_memory<Real>()));
  for (Index row = first; row < a.rows; row += Block::SIZE) a(row, k) *= h.scale;
  if (threadIdx.x == 0) a(k, k) = h.beta;
  sync_block();
  return h.tau;
}

// A wave takes a column at a time.
DEVICE void reflect(const BlockMatrix &a, Index k, Scalar tau) {
  const auto v = [&](Index row) { return row == k ? Scalar(1) : a(row, k); };
  const Index first = k + LANE_ID;
  for (Index column = k + 1 + WAVE_ID; column < a.columns; column += Block::WAVES) {
    Scalar sum = 0;
    for (Index row = first; row < a.rows; row += LANES) sum += conj(v(row)) * a(row, column);
    sum = conj(tau) * Group<LANES>::sum(sum);
    for (Index row = first; row < a.rows; row += LANES) a(row, column) -= v(row) * sum;
  }
  sync_block();
}

KERNEL(Block::SIZE) geqrf_safe_norms(const Arguments args) {
  GRID_STRIDE(index, args.count) {
    const BlockMatrix a{args.h, index, args.rows, args.columns};
    if (!a.any_step([&](Index k) { return is_suspect(a(k, k)); })) continue;
    a.each_from(0, [&](Index i, Index j) { a(i, j) = args.original(index, i, j); });
    for (Index k = 0; k < a.steps(); ++k) {
      const Scalar tau = eliminate(a, k);
      if (threadIdx.x == 0) args.tau(index, k) = tau;
      if (tau != Scalar(0)) reflect(a, k, tau);
    }
  }
}
