// Gaussian elimination with partial pivoting, by a team, in registers.
//
// Rows never move: each carries the position that LAPACK's interchanges would have given it. A
// row that has been a pivot retires, and gets a multiplier of zero from then on. A column lies
// within one wave, which finds its pivot and writes it, now final, back to shared memory. That
// wave's other columns then slide one place left as they are updated, so the pivot column is
// always the first, and the loop over columns needs no unrolling to index registers. The update
// gets shorter in stages of STAGE_COLUMNS.

#include "lu/team.cuh"

constexpr int THREAD_COLUMNS = MOST_COLUMNS / TEAM_WAVES;

// A tag is a row's position and where it is stored, in one integer that is larger for earlier
// positions.
constexpr int bits_for(int count) { return count > 1 ? 1 + bits_for((count + 1) / 2) : 0; }
constexpr int ROW_BITS = bits_for(MOST_ROWS), ROW_MASK = (1 << ROW_BITS) - 1;
constexpr int TAG_MASK = (1 << 2 * ROW_BITS) - 1, RETIRED = -1;
DEVICE int tag_of(int position, int row) { return (ROW_MASK - position) << ROW_BITS | row; }
DEVICE int position_of(int tag) { return ROW_MASK - (tag >> ROW_BITS); }
DEVICE int row_of(int tag) { return tag & ROW_MASK; }

// The word of an entry's size that starts `skipped` bits in. The first bit is to be ignored.
DEVICE int size_word(float x, int skipped) { return unsigned(__float_as_int(x)) << skipped; }
DEVICE int size_word(double x, int skipped) {
  return static_cast<unsigned long long>(__double_as_longlong(x)) << skipped >> 32;
}
DEVICE int size_word(Complex x, int skipped) { return size_word(pivot_size(x), skipped); }

struct Elimination {
  const Team &team;
  Scalar a[LANE_ROWS][THREAD_COLUMNS];
  int tags[LANE_ROWS];

  // What lies beyond the matrix is read too. It is never a pivot's row or column, so it is harmless.
  DEVICE Elimination(const Team &team, int m) : team(team) {
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r) {
      const int row = team.row(r);
      tags[r] = row < m ? tag_of(row, row) : RETIRED;
#pragma unroll
      for (int c = 0; c < THREAD_COLUMNS; ++c) a[r][c] = team.matrix(row, c * TEAM_WAVES + team.wave);
    }
  }

  // Eliminates the first `steps` of n columns. note(k) is then the tag of the kth pivot's row.
  template <int WIDTH = THREAD_COLUMNS> DEVICE void run(int steps, int n, int k = 0) {
    constexpr int NEXT = (WIDTH - 1) / STAGE_COLUMNS * STAGE_COLUMNS;
    const int end = smaller(steps, ((n + TEAM_WAVES - 1) / TEAM_WAVES - NEXT) * TEAM_WAVES);
#pragma unroll 1
    for (; k < end; ++k) step<WIDTH>(k);
    if constexpr (NEXT > 0) run<NEXT>(steps, n, k);
  }

  template <int WIDTH> DEVICE void step(int k) {
    const bool is_owner = unsigned(k) % TEAM_WAVES == team.wave;
    Scalar multipliers[LANE_ROWS];
    int pivot;
    if (is_owner) pivot = finish_column(k, multipliers);
    if constexpr (TEAM_WAVES > 1) sync_block();
    if (is_owner) {
      update<WIDTH, 1>(row_of(pivot), multipliers);
    } else {
      pivot = read_column(k, multipliers);
      update<WIDTH, 0>(row_of(pivot), multipliers);
    }
  }

  DEVICE int finish_column(int k, Scalar (&multipliers)[LANE_ROWS]) {
    const int pivot = find_pivot();
    const Divisor divisor = pivot_divisor(entry(row_of(pivot), 0));
    interchange(k, pivot);
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r) {
      const Scalar quotient = divisor.quotient(a[r][0]);
      team.matrix(team.row(r), k) = tags[r] < 0 ? a[r][0] : quotient;
      multipliers[r] = tags[r] < 0 ? Scalar(0) : quotient;
    }
    if (team.lane == 0) team.note(k) = pivot;
    return pivot;
  }

  DEVICE int read_column(int k, Scalar (&multipliers)[LANE_ROWS]) {
    const int pivot = team.note(k);
    interchange(k, pivot);
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r) {
      const Scalar stored = team.matrix(team.row(r), k);
      multipliers[r] = tags[r] < 0 ? Scalar(0) : stored;
    }
    return pivot;
  }

  // The tag of the earliest row among those with the largest entry. Sizes are compared as
  // integers, so that all lanes agree even on NaN, and as many bits at a time as fit in a word
  // above the tag. The first of those digits nearly always settles it.
  DEVICE int find_pivot() const {
    constexpr int DIGIT = 31 - 2 * ROW_BITS;
    int rivals[LANE_ROWS], pivot;
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r) rivals[r] = tags[r];
    if (__builtin_expect(compare(0, rivals, pivot), false)) {
#pragma unroll 1
      for (int skipped = DIGIT; skipped < 8 * sizeof(Real) - 1; skipped += DIGIT)
        compare(skipped, rivals, pivot);
    }
    return pivot;
  }

  // Retires the rivals that lose on one digit. Returns whether any group is left with a tie.
  DEVICE bool compare(int skipped, int (&rivals)[LANE_ROWS], int &winner) const {
    int keys[LANE_ROWS], best = RETIRED;
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r) {
      keys[r] = (size_word(a[r][0], skipped) & 0x7fffffff & ~TAG_MASK) | rivals[r];
      best = r == 0 ? keys[r] : larger(best, keys[r]);
    }
    best = group_max<GROUP_LANES>(best);
    winner = best & TAG_MASK;
    bool is_tied = false;
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r) {
      const bool is_level = keys[r] >= best - winner;
      is_tied |= is_level & (keys[r] != best);
      rivals[r] = is_level ? rivals[r] : RETIRED;
    }
    return any_lane(is_tied);
  }

  // The pivot's row retires, and the row at position k takes its position.
  DEVICE void interchange(int k, int pivot) {
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r) {
      const int moved = tags[r] >= tag_of(k, 0) ? (pivot & ~ROW_MASK) | team.row(r) : tags[r];
      tags[r] = tags[r] == pivot ? RETIRED : moved;
    }
  }

  // Column c of any row, from the lane that holds it.
  DEVICE Scalar entry(int row, int c) const {
    Scalar x = a[0][c];
#pragma unroll
    for (int r = 1; r < LANE_ROWS; ++r) x = row >= r * GROUP_LANES ? a[r][c] : x;
    return shuffle(x, row, GROUP_LANES);
  }

  template <int WIDTH, int SLIDE, int R = 0>
  DEVICE void update(int row, const Scalar (&multipliers)[LANE_ROWS]) {
#if EXCHANGE == 1
    if constexpr (R < LANE_ROWS - 1)
      if (row >= (R + 1) * GROUP_LANES) return update<WIDTH, SLIDE, R + 1>(row, multipliers);
    subtract<WIDTH, SLIDE>(multipliers, [&](int c) { return shuffle(a[R][c], row, GROUP_LANES); });
#elif EXCHANGE == 2
    constexpr int V = 16 / sizeof(Scalar);
    struct alignas(16) Vec { Scalar x[V]; };
    constexpr int PITCH = (THREAD_COLUMNS + V - 1) / V | 1;
    Vec *buffer = shared_memory<Vec>() + (TEAMS * TEAM_SLOT + V - 1) / V + threadIdx.x / GROUP_LANES * PITCH;
    sync_wave();
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r)
      if (row == team.row(r)) {
#pragma unroll
        for (int c = 0; c < WIDTH; c += V) {
          Vec v;
#pragma unroll
          for (int e = 0; e < V; ++e) v.x[e] = c + e < WIDTH ? a[r][c + e] : Scalar(0);
#ifdef __CUDA_ARCH__
          const unsigned at = __cvta_generic_to_shared(buffer + c / V);
          if constexpr (IS_DOUBLE) asm volatile("st.shared.v2.f64 [%0], {%1,%2};" ::"r"(at), "d"(((double*)&v)[0]), "d"(((double*)&v)[1]) : "memory");
          else asm volatile("st.shared.v4.f32 [%0], {%1,%2,%3,%4};" ::"r"(at), "f"(((float*)&v)[0]), "f"(((float*)&v)[1]), "f"(((float*)&v)[2]), "f"(((float*)&v)[3]) : "memory");
#else
          buffer[c / V] = v;
#endif
        }
      }
    sync_wave();
    subtract<WIDTH, SLIDE>(multipliers, [&](int c) { const Vec v = buffer[c / V]; return v.x[c % V]; });
#else
    subtract<WIDTH, SLIDE>(multipliers, [&](int c) { return entry(row, c); });
#endif
  }

  template <int WIDTH, int SLIDE, class PivotRow>
  DEVICE void subtract(const Scalar (&multipliers)[LANE_ROWS], PivotRow pivot_row) {
#pragma unroll
    for (int c = SLIDE; c < WIDTH; ++c) {
      const Scalar u = pivot_row(c);
#pragma unroll
      for (int r = 0; r < LANE_ROWS; ++r) a[r][c - SLIDE] = mul_add(-multipliers[r], u, a[r][c]);
    }
  }

  // Completes the notes of a tall matrix, and the columns of a wide one.
  DEVICE void write_remainder(int steps, int n) const {
    const int first = steps + (team.wave - steps % TEAM_WAVES + TEAM_WAVES) % TEAM_WAVES;
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r)
      if (team.wave == 0 && tags[r] >= 0) team.note(position_of(tags[r])) = tags[r];
#pragma unroll
    for (int c = 0; c < THREAD_COLUMNS; ++c) {
      const int j = first + c * TEAM_WAVES;
      if (j >= n) break;
#pragma unroll
      for (int r = 0; r < LANE_ROWS; ++r) team.matrix(team.row(r), j) = a[r][c];
    }
  }
};
