// A tridiagonal matrix's eigenvectors in shared memory, kept up to date as its blocks merge.

#include "eigen/divide.cuh"

struct SharedVectors {
  static constexpr bool WANTED = VECTORS;

  DEVICE void start(const Team &team, Eigenpair pair) const {
    const int j = team.column;
    if (j >= N) return;
    Real *vector = team.shared.vectors[j];
#pragma unroll
    for (int i = 0; i < N; i += 4 * PARTS) quad(vector + i + 4 * team.part) = {};
    if (j / 4 % PARTS == team.part) vector[j & -2] = pair.top, vector[j | 1] = pair.bottom;
  }

  DEVICE void merge(const Block &block, Mixture own) const {
    const auto [origin, inverse_offset] = own.nearness;
    const Nearness nearness = {shuffle_xor(origin, 1), shuffle_xor(inverse_offset, 1)};
    const Mixture mixtures[2] = {own, {nearness, shuffle_xor(own.scale, 1)}};
    if (block.size < 2 * PARTS * CHUNK) mix<4>(block, mixtures);
    else mix<CHUNK>(block, mixtures);
  }

  // Replaces the block's vectors a few rows at a time: a new row depends on that old row alone,
  // which is zero in the other half's vectors. Each thread of two neighbouring columns does ROWS
  // rows of both.
  template <int ROWS> static DEVICE void mix(const Block &block, const Mixture (&mixtures)[2]) {
    const Team &team = block.team;
    auto &vectors = team.shared.vectors;
    auto &merge = team.shared.merge;
    const int first_row = block.start + (2 * team.part + team.column % 2) * ROWS;
#pragma unroll 1
    for (int done = 0; done < smaller(block.size, team.n); done += 2 * PARTS * ROWS) {
      Blend<ROWS> blend{mixtures};
      const int row = first_row + done;
      const bool has_work = row < block.end && blend.is_needed();
      const int from = row < block.middle() ? block.start : block.middle();
      const int to = row + ROWS <= block.middle() ? smaller(block.middle(), block.end) : block.end;
#pragma unroll 1
      for (int i = from; has_work && i < to; i += 4)
        blend.add(quad(merge.pole + i), quad(merge.weight + i), vectors[i] + row, VECTOR_PITCH);
      block.sync();
      if (!has_work) continue;
      blend.store(0, vectors[team.column] + row);
      blend.store(1, vectors[team.column ^ 1] + row);
    }
  }
};
