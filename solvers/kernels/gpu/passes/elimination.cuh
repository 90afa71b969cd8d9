// One step of LU with partial pivoting, by a block on a matrix in global memory.
// Shared memory holds a candidate pivot for each wave.

#pragma once
#include "passes/fallback.cuh"

namespace passes {

struct Candidate {
  Real size;
  int row;

  DEVICE void consider(Candidate other) {
    if (other.size > size || (other.size == size && other.row < row)) *this = other;
  }
};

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

// Returns the pivot's row. The multipliers are divide(entry, pivot).
template <Scalar (*divide)(Scalar, Scalar) = divided>
DEVICE int eliminate(const BlockMatrix &a, int k) {
  const int chosen = find_pivot(a, k);
  BLOCK_STRIDE(Index, column, 0, a.columns) swap_if(true, a(k, column), a(chosen, column));
  sync_block();
  if (const Scalar pivot = a(k, k); pivot != Scalar(0))
    BLOCK_STRIDE(Index, row, k + 1, a.rows) a(row, k) = divide(a(row, k), pivot);
  sync_block();
  a.each_from(k + 1, [&](Index i, Index j) { a(i, j) = mul_add(-a(i, k), a(k, j), a(i, j)); });
  return chosen;
}

}  // namespace passes
