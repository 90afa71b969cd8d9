// The threads that share a matrix of at most N rows in the fused eigensolver, and their workspace.

#pragma once
#include "eigen/thread_coord.cuh"
#include "include/range.cuh"

namespace eigen {

template <class Coord, int N_, int STAGES, bool VECTORS, int BYTES> struct ColumnTeam : Coord {
  static constexpr int N = N_, COLUMNS = Coord::COLUMNS;  // N, or more to fill a wave
  static constexpr int WAVES = Coord::WAVES;
  static constexpr bool HAS_VECTORS = VECTORS;
  static constexpr int PITCH = N + 16 / sizeof(Real);  // which spreads the columns over the banks

  struct alignas(16) Workspace {
    Real vectors[VECTORS ? N : 1][VECTORS ? PITCH : 4];  // of the tridiagonal matrix
    // Each is padded with zeros to its stage's length. Without vectors, only the latest is kept.
    Scalar reflectors[VECTORS ? N * (N + N / STAGES) / 2 : N];
    Scalar tau[N];
    Real subdiagonal[COLUMNS];
    union {
      struct {
        Scalar tail[COLUMNS], image[COLUMNS];
      } reduction;
      struct {
        Real pole[COLUMNS], weight[COLUMNS], origin[COLUMNS], offset[COLUMNS];
        Real top[COLUMNS], bottom[COLUMNS];
      } merge;
      struct {
        Real value[COLUMNS];
        int column[COLUMNS];
      } order;
    };
    Real partial[2][(WAVES + 3) / 4 * 4];
    Scalar alpha;
  };
  static_assert(sizeof(Workspace) == BYTES);

  Workspace &shared;
  int n;

  DEVICE explicit ColumnTeam(int n) : shared(Coord::template workspace<Workspace>()), n(n) {}

  // The sum of one number from each column, and a barrier. Successive calls alternate `turn`.
  DEVICE Real sum_columns(Real x, int turn) const {
    if constexpr (WAVES == 1) {
      Coord::sync();
      return Group<Coord::WAVE_COLUMNS>::sum(x);
    } else {
      x = Group<Coord::WAVE_COLUMNS>::sum(x);
      if (threadIdx.x % LANES == 0) shared.partial[turn][this->wave] = x;
      Coord::sync();
      Real sums[2] = {shared.partial[turn][0], shared.partial[turn][1]};
      UNROLL for (int i = 2; i < WAVES; ++i) sums[i % 2] += shared.partial[turn][i];
      return sums[0] + sums[1];
    }
  }

  // The largest of one integer from each thread, and a barrier.
  DEVICE int largest(int x) const {
    Coord::sync();
    x = Coord::max(x, reinterpret_cast<int *>(shared.partial));
    if constexpr (WAVES > 1) Coord::sync();
    return x;
  }
};

}  // namespace eigen
