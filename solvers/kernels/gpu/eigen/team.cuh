// The TEAM threads that share a matrix of at most N rows, and their shared memory.
//
// PARTS threads answer for each column. They lie far apart in one wave, so that neighbouring lanes
// read the same addresses, as a broadcast. Shared memory is read four elements at a time: a quad.

#include "include/group.cuh"
#include "include/range.cuh"

constexpr int WIDTH = TEAM / PARTS;  // columns with an owner: N, or more to fill a wave
constexpr int SPAN = TEAM < LANES ? TEAM : LANES;
constexpr int ACROSS = SPAN / PARTS;  // columns in a wave
constexpr int WAVES = TEAM / SPAN;

// Loops over a column's registers have a constant length, which drops in stages.
constexpr int STAGE = N / STAGES;

template <class T> struct alignas(16) Quad {
  T at[4];
};
template <class T> DEVICE Quad<T> &quad(T *first) { return *reinterpret_cast<Quad<T> *>(first); }

struct alignas(16) Workspace {
  // The tridiagonal matrix's eigenvectors. The padding spreads the columns over the banks.
  Real vectors[VECTORS ? N : 1][VECTORS ? N + 16 / sizeof(Real) : 4];
  // Each padded with zeros to its stage's length. Without vectors, only the latest is kept.
  Scalar reflectors[VECTORS ? N * (N + STAGE) / 2 : N];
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
  Real partial[2][16];
  Scalar alpha;
};
static_assert(sizeof(Workspace) == WORKSPACE_BYTES && WAVES <= 16);

struct Team {
  Workspace &shared;
  int n, column, part, wave;

  static DEVICE Team of_this_thread(int n) {
    const int member = threadIdx.x % TEAM, wave = member / SPAN;
    Workspace &shared = shared_memory<Workspace>()[WAVES > 1 ? 0 : threadIdx.x / TEAM];
    return {shared, n, wave * ACROSS + member % ACROSS, member % SPAN / ACROSS, wave};
  }

  // One of a column's threads writes on behalf of all.
  DEVICE bool leads() const { return part == 0; }

  DEVICE void sync() const { sync_group<TEAM>(); }

  template <class T, class Combine> DEVICE T over_parts(T x, Combine combine) const {
#pragma unroll
    for (int mask = ACROSS; mask < SPAN; mask *= 2) x = combine(x, shuffle_xor(x, mask));
    return x;
  }
  template <class T> DEVICE T sum_parts(T x) const {
    return over_parts(x, [](T a, T b) { return a + b; });
  }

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
