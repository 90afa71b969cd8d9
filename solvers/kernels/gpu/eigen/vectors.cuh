// A tridiagonal matrix's eigenvectors in shared memory, kept up to date as its blocks merge.

#pragma once
#include "eigen/divide.cuh"

namespace eigen {

// A thread computes CHUNK rows at a time.
template <class Team, int CHUNK> struct SharedVectors {
  static constexpr bool WANTED = Team::HAS_VECTORS;
  static constexpr int N = Team::N, PARTS = Team::PARTS;
  using Block = Subproblem<Team>;

  DEVICE void start(const Team &team, Eigenpair pair) const {
    const int j = team.column;
    if (j >= N) return;
    Real *vector = team.shared.vectors[j];
    UNROLL for (int i = 0; i < N; i += 4 * PARTS) quad(vector + i + 4 * team.part) = {};
    if (j / 4 % PARTS == team.part) vector[j & -2] = pair.top, vector[j | 1] = pair.bottom;
  }

  DEVICE void merge(const Block &block, MergeCoefficients own) const {
    const auto [origin, inverse_offset] = own.inverse_distance;
    const InverseDistance other = {shuffle_xor(origin, 1), shuffle_xor(inverse_offset, 1)};
    const MergeCoefficients coefficients[2] = {own, {other, shuffle_xor(own.scale, 1)}};
    if (block.size < 2 * PARTS * CHUNK) merge_rows<4>(block, coefficients);
    else merge_rows<CHUNK>(block, coefficients);
  }

  // Replaces the block's vectors a few rows at a time: a new row depends on that old row alone,
  // which is zero in the other half's vectors. Each thread of two neighbouring columns does ROWS
  // rows of both.
  template <int ROWS>
  static DEVICE void merge_rows(const Block &block, const MergeCoefficients (&coefficients)[2]) {
    const auto &team = block.team;
    auto &vectors = team.shared.vectors;
    auto &merge = team.shared.merge;
    const int first_row = block.start + (2 * team.part + team.column % 2) * ROWS;
    NO_UNROLL for (int done = 0; done < smaller(block.size, team.n); done += 2 * PARTS * ROWS) {
      MergedRows<ROWS> merged{coefficients};
      const int row = first_row + done;
      const bool has_work = row < block.end && merged.is_needed();
      const int from = row < block.middle() ? block.start : block.middle();
      const int to = row + ROWS <= block.middle() ? smaller(block.middle(), block.end) : block.end;
      NO_UNROLL for (int i = from; has_work && i < to; i += 4)
        merged.add(quad(merge.pole + i), quad(merge.weight + i), vectors[i] + row, Team::PITCH);
      block.sync();
      if (!has_work) continue;
      merged.store(0, vectors[team.column] + row);
      merged.store(1, vectors[team.column ^ 1] + row);
    }
  }
};

}  // namespace eigen
