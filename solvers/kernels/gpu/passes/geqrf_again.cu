// Factors a matrix anew if a vendor's QR of it met a column whose squares underflow.
//
// A block owns a matrix, in global memory, and shares one number a wave. The columns are of a size
// near 1, so what is left of one that has decayed that far is well below a rounding error, and is
// dropped. This is slow on a large matrix, unless most of its columns have decayed.

#include "include/batch.cuh"
#include "include/range.cuh"

struct Arguments {
  Batch<const Scalar> original;
  Batch<Scalar> h, tau;
  Index count, rows, columns;
};

constexpr int THREADS = 256, WAVES = THREADS / LANES;
// A sum of squares below this may have lost digits to underflow.
constexpr Real LEAST_SQUARE = SMALLEST_NORMAL / EPSILON;

template <class T> DEVICE T wave_sum(T x) {
  for (int mask = LANES / 2; mask > 0; mask /= 2) x += shuffle_xor(x, mask);
  return x;
}

DEVICE Real block_sum(Real x) {
  Real *sums = shared_memory<Real>(), total = 0;
  x = wave_sum(x);
  if (threadIdx.x % LANES == 0) sums[threadIdx.x / LANES] = x;
  sync_block();
  for (int wave = 0; wave < WAVES; ++wave) total += sums[wave];
  sync_block();
  return total;
}

struct Matrix {
  const Arguments &args;
  Index index;

  DEVICE Scalar &operator()(Index row, Index column) const { return args.h(index, row, column); }
  DEVICE Index steps() const { return smaller(args.rows, args.columns); }

  // The diagonal of R holds the norm that each reflector was made from.
  DEVICE bool is_suspect() const {
    bool found = false;
    for (Index k = threadIdx.x; k < steps(); k += THREADS)
      found |= (*this)(k, k) != Scalar(0) && abs_squared((*this)(k, k)) < LEAST_SQUARE;
    return any_thread(found);
  }

  DEVICE void restore() const {
    for (Index column = 0; column < args.columns; ++column)
      for (Index row = threadIdx.x; row < args.rows; row += THREADS)
        (*this)(row, column) = args.original(index, row, column);
    sync_block();
  }

  // Packs column k's reflector as LAPACK does, and returns its tau.
  DEVICE Scalar make_reflector(Index k) const {
    const Scalar alpha = (*this)(k, k);
    Real below = 0;
    for (Index row = k + 1 + threadIdx.x; row < args.rows; row += THREADS)
      below += abs_squared((*this)(row, k));
    below = block_sum(below);

    Real beta = real(alpha);
    Scalar tau = 0, scale = 0;
    if (below + imag(alpha) * imag(alpha) >= LEAST_SQUARE) {
      beta = -copysign(sqrt(below + abs_squared(alpha)), beta);
      const Scalar gap = alpha - Scalar(beta);
      tau = -gap / beta, scale = conj(gap) / abs_squared(gap);
    }
    for (Index row = k + 1 + threadIdx.x; row < args.rows; row += THREADS) (*this)(row, k) *= scale;
    if (threadIdx.x == 0) (*this)(k, k) = beta, args.tau(index, k) = tau;
    sync_block();
    return tau;
  }

  // A wave takes a column at a time.
  DEVICE void reflect(Index k, Scalar tau) const {
    const auto v = [&](Index row) { return row == k ? Scalar(1) : (*this)(row, k); };
    const Index first = k + threadIdx.x % LANES;
    for (Index column = k + 1 + threadIdx.x / LANES; column < args.columns; column += WAVES) {
      Scalar sum = 0;
      for (Index row = first; row < args.rows; row += LANES)
        sum += conj(v(row)) * (*this)(row, column);
      sum = conj(tau) * wave_sum(sum);
      for (Index row = first; row < args.rows; row += LANES) (*this)(row, column) -= v(row) * sum;
    }
    sync_block();
  }
};

KERNEL(THREADS) geqrf_again(const Arguments args) {
  for (Index index = blockIdx.x; index < args.count; index += gridDim.x) {
    const Matrix matrix{args, index};
    if (!matrix.is_suspect()) continue;
    matrix.restore();
    for (Index k = 0; k < matrix.steps(); ++k)
      if (const Scalar tau = matrix.make_reflector(k); tau != Scalar(0)) matrix.reflect(k, tau);
  }
}
