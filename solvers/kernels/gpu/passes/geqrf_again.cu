// Factors a matrix anew if a vendor's QR of it met a column whose squares underflow.
//
// A block owns a matrix, in global memory, and shares one number a wave. The columns are of a size
// near 1, so what is left of one that has decayed that far is well below a rounding error, and is
// dropped. This is slow on a large matrix, unless most of its columns have decayed.

#include "include/group.cuh"
#include "include/range.cuh"
#include "passes/again.cuh"

struct Arguments {
  Batch<const Scalar> original;
  Batch<Scalar> h, tau;
  Index count, rows, columns;
};

constexpr int THREADS = 256, WAVES = THREADS / LANES;
// A sum of squares below this may have lost digits to underflow.
constexpr Real LEAST_SQUARE = SMALLEST_NORMAL / EPSILON;

DEVICE Real block_sum(Real x) {
  Real *sums = shared_memory<Real>(), total = 0;
  x = group_sum<LANES>(x);
  if (threadIdx.x % LANES == 0) sums[threadIdx.x / LANES] = x;
  sync_block();
  for (int wave = 0; wave < WAVES; ++wave) total += sums[wave];
  sync_block();
  return total;
}

// The diagonal of R holds the norm that each reflector was made from.
DEVICE bool is_suspect(Scalar norm) {
  return norm != Scalar(0) && abs_squared(norm) < LEAST_SQUARE;
}

// Packs column k's reflector as LAPACK does, and returns its tau.
DEVICE Scalar make_reflector(const Factors &a, Index k) {
  const Scalar alpha = a(k, k);
  Real below = 0;
  for (Index row = k + 1 + threadIdx.x; row < a.rows; row += THREADS)
    below += abs_squared(a(row, k));
  below = block_sum(below);

  Real beta = real(alpha);
  Scalar tau = 0, scale = 0;
  if (below + imag(alpha) * imag(alpha) >= LEAST_SQUARE) {
    beta = -copysign(sqrt(below + abs_squared(alpha)), beta);
    const Scalar gap = alpha - Scalar(beta);
    tau = -gap / beta, scale = conj(gap) / abs_squared(gap);
  }
  for (Index row = k + 1 + threadIdx.x; row < a.rows; row += THREADS) a(row, k) *= scale;
  if (threadIdx.x == 0) a(k, k) = beta;
  sync_block();
  return tau;
}

// A wave takes a column at a time.
DEVICE void reflect(const Factors &a, Index k, Scalar tau) {
  const auto v = [&](Index row) { return row == k ? Scalar(1) : a(row, k); };
  const Index first = k + threadIdx.x % LANES;
  for (Index column = k + 1 + threadIdx.x / LANES; column < a.columns; column += WAVES) {
    Scalar sum = 0;
    for (Index row = first; row < a.rows; row += LANES) sum += conj(v(row)) * a(row, column);
    sum = conj(tau) * group_sum<LANES>(sum);
    for (Index row = first; row < a.rows; row += LANES) a(row, column) -= v(row) * sum;
  }
  sync_block();
}

KERNEL(THREADS) geqrf_again(const Arguments args) {
  for (Index index = blockIdx.x; index < args.count; index += gridDim.x) {
    const Factors a{args.h, index, args.rows, args.columns};
    if (!a.any_step([&](Index k) { return is_suspect(a(k, k)); })) continue;
    a.each_from(0, [&](Index i, Index j) { a(i, j) = args.original(index, i, j); });
    for (Index k = 0; k < a.steps(); ++k) {
      const Scalar tau = make_reflector(a, k);
      if (threadIdx.x == 0) args.tau(index, k) = tau;
      if (tau != Scalar(0)) reflect(a, k, tau);
    }
  }
}
