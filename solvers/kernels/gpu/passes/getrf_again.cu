// Factors a matrix anew, with true divisions, if a vendor's LU of it met an extreme pivot.
//
// A block owns a column-major matrix, in global memory, and shares one candidate pivot a wave.
// This is slow on a large matrix.

#include "passes/extreme.cuh"

struct Arguments {
  Batch<const Scalar> original;
  Batch<Scalar> lu;
  Batch<int> pivots;
  Index count, rows, columns;
};

struct Candidate {
  Real size;
  int row;

  DEVICE void consider(Candidate other) {
    if (other.size > size || (other.size == size && other.row < row)) *this = other;
  }
};

struct Matrix {
  const Arguments &args;
  Index index;

  DEVICE Scalar &operator()(Index row, Index column) const { return args.lu(index, row, column); }
  DEVICE Index steps() const { return smaller(args.rows, args.columns); }

  // A routine that takes a subnormal pivot for zero can leave a true zero in its place, and one
  // whose search passes over NaN can put a zero where an overflow should have met the diagonal.
  DEVICE bool is_suspect() const {
    bool found = false;
    for (Index k = threadIdx.x; k < steps(); k += blockDim.x) {
      found |= is_extreme((*this)(k, k));
      if ((*this)(k, k) != Scalar(0)) continue;
      for (Index row = 0; row < args.rows; ++row)
        found |= row < k ? !is_finite((*this)(row, k)) : (*this)(row, k) != Scalar(0);
    }
    return any_thread(found);
  }

  // A wave takes a column at a time, of those from (first, first) on.
  template <class Work> DEVICE void each_from(Index first, Work work) const {
    const int waves = blockDim.x / LANES;
    for (Index column = first + threadIdx.x / LANES; column < args.columns; column += waves) {
#pragma unroll 4
      for (Index row = first + threadIdx.x % LANES; row < args.rows; row += LANES)
        work(row, column);
    }
    sync_block();
  }

  DEVICE int find_pivot(int k) const {
    Candidate best{0, k}, *const of_wave = shared_memory<Candidate>();
    for (Index row = k + threadIdx.x; row < args.rows; row += blockDim.x)
      best.consider({pivot_size((*this)(row, k)), int(row)});
    for (int mask = LANES / 2; mask > 0; mask /= 2)
      best.consider({shuffle_xor(best.size, mask), shuffle_xor(best.row, mask)});
    if (threadIdx.x % LANES == 0) of_wave[threadIdx.x / LANES] = best;
    sync_block();
    for (unsigned wave = 0; wave < blockDim.x / LANES; ++wave) best.consider(of_wave[wave]);
    return best.row;
  }

  DEVICE void eliminate(int k) const {
    const Matrix &a = *this;
    const int chosen = find_pivot(k);
    if (threadIdx.x == 0) args.pivots(index, k) = chosen + 1;
    for (Index column = threadIdx.x; column < args.columns; column += blockDim.x)
      exchange(a(k, column), a(chosen, column));
    sync_block();
    if (const Scalar pivot = a(k, k); pivot != Scalar(0))
      for (Index row = k + 1 + threadIdx.x; row < args.rows; row += blockDim.x)
        a(row, k) = divided(a(row, k), pivot);
    sync_block();
    each_from(k + 1, [&](Index i, Index j) { a(i, j) = mul_add(-a(i, k), a(k, j), a(i, j)); });
  }
};

KERNEL(512) getrf_again(const Arguments args) {
  for (Index index = blockIdx.x; index < args.count; index += gridDim.x) {
    const Matrix a{args, index};
    if (!a.is_suspect()) continue;
    a.each_from(0, [&](Index i, Index j) { a(i, j) = args.original(index, i, j); });
    for (int k = 0; k < a.steps(); ++k) a.eliminate(k);
  }
}
