// The threads that share a matrix of at most N rows, and their shared memory. Their WIDTH is N
// columns, or more to fill a wave.

#include "eigen/seat.cuh"
#include "include/group.cuh"
#include "include/range.cuh"

// The padding spreads the columns over the banks.
constexpr int VECTOR_PITCH = N + 16 / sizeof(Real);

struct alignas(16) Workspace {
  Real vectors[VECTORS ? N : 1][VECTORS ? VECTOR_PITCH : 4];  // of the tridiagonal matrix
  // Each padded with zeros to its stage's length. Without vectors, only the latest is kept.
  Scalar reflectors[VECTORS ? N * (N + N / STAGES) / 2 : N];
  Scalar tau[N];
  Real coupling[WIDTH];  // the subdiagonal
  union {
    struct {
      Scalar tail[WIDTH], image[WIDTH];
    } reduction;
    struct {
      Real pole[WIDTH], weight[WIDTH], origin[WIDTH], offset[WIDTH], top[WIDTH], bottom[WIDTH];
    } merge;
    struct {
      Real value[WIDTH];
      int column[WIDTH];
    } order;
  };
  Real partial[2][(WAVES + 3) / 4 * 4];
  Scalar alpha;
};
static_assert(sizeof(Workspace) == WORKSPACE_BYTES);

struct Team : Seat {
  Workspace &shared;
  int n;

  static DEVICE Team of_this_thread(int n) {
    Workspace &shared = shared_memory<Workspace>()[WAVES > 1 ? 0 : threadIdx.x / TEAM];
    return {Seat::of_this_thread(), shared, n};
  }

  DEVICE void sync() const { sync_group<TEAM>(); }

  // The sum of one number from each column, and a barrier. Successive calls alternate `turn`.
  DEVICE Real sum_columns(Real x, int turn) const {
    if constexpr (WAVES == 1) {
      sync();
      return group_sum<ACROSS>(x);
    } else {
      x = group_sum<ACROSS>(x);
      if (threadIdx.x % LANES == 0) shared.partial[turn][wave] = x;
      sync();
      Real sums[2] = {shared.partial[turn][0], shared.partial[turn][1]};
#pragma unroll
      for (int i = 2; i < WAVES; ++i) sums[i % 2] += shared.partial[turn][i];
      return sums[0] + sums[1];
    }
  }

  // The largest of one integer from each thread, and a barrier.
  DEVICE int largest(int x) const {
    x = group_max<SPAN>(x);
    sync();
    if constexpr (WAVES > 1) {
      int *partial = reinterpret_cast<int *>(shared.partial);
      if (threadIdx.x % LANES == 0) partial[wave] = x;
      sync();
#pragma unroll
      for (int i = 0; i < WAVES; ++i) x = larger(x, partial[i]);
      sync();
    }
    return x;
  }
};
