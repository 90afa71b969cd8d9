// Factors a matrix again, with safe divisions, if a vendor's LU of it met an extreme pivot.
//
// A block owns a column-major matrix of any size, in global memory, so it is slow on a large one.
// Shared memory holds a candidate pivot for each wave.

#include "passes/fallback.cuh"

using namespace passes;

struct Arguments {
  Batch<const Scalar> original;
  Batch<Scalar> lu;
  Batch<int> pivots;
  Batch<const int> exponents;  // may be absent
  Index count, rows, columns;
};

struct Candidate {
  Real size;
  int row;

  DEVICE void consider(Candidate other) {
    if (other.size > size || (other.size == size && other.row < row)) *this = other;
  }
};

// A routine that takes a subnormal pivot for zero can leave a true zero in its place, and one whose
// search passes over NaN can put a zero where an overflow should have met the diagonal.
DEVICE bool is_suspect(const BlockMatrix &lu, Index k) {
  if (lu(k, k) != Scalar(0)) return is_extreme(lu(k, k));
  bool found = false;
  for (Index row = 0; row < lu.rows; ++row)
    found |= row < k ? !is_finite(lu(row, k)) : lu(row, k) != Scalar(0);
  return found;
}

DEVICE int find_pivot(const BlockMatrix &a, int k) {
  Candidate best{0, k}, *const of_wave = shared_memory<Candidate>();
  BLOCK_STRIDE(Index, row, k, a.rows) best.consider({abs1(a(row, k)), int(row)});
  for (int mask = LANES / 2; mask > 0; mask /= 2)
    best.consider({shuffle_xor(best.size, mask), shuffle_xor(best.row, mask)});
  if (LANE_ID == 0) of_wave[WAVE_ID] = best;
  sync_block();
  for (unsigned wave = 0; wave < blockDim.x / LANES; ++wave) best.consider(of_wave[wave]);
  return best.row;
}

// Returns the pivot's row.
DEVICE int eliminate(const BlockMatrix &a, int k) {
  const int chosen = find_pivot(a, k);
  BLOCK_STRIDE(Index, column, 0, a.columns) swap_if(true, a(k, column), a(chosen, column));
  sync_block();
  if (const Scalar pivot = a(k, k); pivot != Scalar(0))
    BLOCK_STRIDE(Index, row, k + 1, a.rows) a(row, k) = divided(a(row, k), pivot);
  sync_block();
  a.each_from(k + 1, [&](Index i, Index j) { a(i, j) = mul_add(-a(i, k), a(k, j), a(i, j)); });
  return chosen;
}

KERNEL(512) getrf_safe_division(const Arguments args) {
  GRID_STRIDE(index, args.count) {
    const BlockMatrix a{args.lu, index, args.rows, args.columns};
    if (!a.any_step([&](Index k) { return is_suspect(a, k); })) continue;
    a.each_from(0, [&](Index i, Index j) {
      const int exponent = args.exponents ? args.exponents(index, 0, j) : 0;
      a(i, j) = args.original(index, i, j) * power_of_two(exponent);
    });
    for (int k = 0; k < a.steps(); ++k)
      if (const int row = eliminate(a, k); threadIdx.x == 0) args.pivots(index, k) = row + 1;
  }
}
