// The threads that share a matrix of at most N rows in the fused eigensolver, and their workspace.

#pragma once
#include "include/group.cuh"
#include "include/range.cuh"

namespace eigen {

// A thread's place in a group that shares the columns of a matrix. Each column is split across
// PARTS threads. They lie far apart in one wave, so that neighbouring lanes read the same
// addresses, as a broadcast.
template <int THREADS, int PARTS_> struct ThreadCoord : Group<THREADS> {
  using Threads = Group<THREADS>;
  static constexpr int PARTS = PARTS_, COLUMNS = THREADS / PARTS;
  static constexpr int WAVE_COLUMNS = Threads::WIDTH / PARTS;
  int wave, column, part;

  DEVICE ThreadCoord() {
    const int rank = Threads::thread_rank();
    wave = rank / Threads::WIDTH;
    column = wave * WAVE_COLUMNS + rank % WAVE_COLUMNS;
    part = rank % Threads::WIDTH / WAVE_COLUMNS;
  }

  // One of a column's threads writes for all of them.
  DEVICE bool is_leader() const { return part == 0; }

  template <class T, class Op> static DEVICE T over_parts(T x, Op op) {
    return Threads::template over_stride<WAVE_COLUMNS>(x, op);
  }
  template <class T> static DEVICE T sum_parts(T x) { return over_parts(x, plus<T>); }
};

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
  DEVICE ColumnTeam(int n, Workspace &shared) : shared(shared), n(n) {}

  // The sum of one number from each column, and a barrier. Successive calls alternate `turn`.
  DEVICE Real sum_columns(Real x, int turn) const {
    if constexpr (WAVES == 1) {
      Coord::sync();
      return Group<Coord::WAVE_COLUMNS>::sum(x);
    } else {
      x = Group<Coord::WAVE_COLUMNS>::sum(x);
      if (LANE_ID == 0) shared.partial[turn][this->wave] = x;
      Coord::sync();
      Real sums[2] = {shared.partial[turn][0], shared.partial[turn][1]};
      UNROLLED(i, 2, WAVES) sums[i % 2] += shared.partial[turn][i];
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
