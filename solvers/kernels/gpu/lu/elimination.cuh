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

// A row's position and where it is stored, in one integer that is larger for earlier positions.
constexpr int RETIRED = -1;
DEVICE int tag_of(int position, int row) { return (255 - position) << 8 | row; }
DEVICE int position_of(int tag) { return 255 - (tag >> 8); }
DEVICE int row_of(int tag) { return tag & 255; }

DEVICE int trailing_bits(float) { return 0; }
DEVICE int trailing_bits(double x) { return __double2loint(x) ^ 0x80000000; }  // to compare signed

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
  // integers, so that all lanes agree even on NaN. A double's second word is rarely needed.
  DEVICE int find_pivot() const {
    int keys[LANE_ROWS], rivals[LANE_ROWS];
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r)
      keys[r] = magnitude(pivot_size_bits(a[r][0])) | (tags[r] & 0x80000000), rivals[r] = tags[r];
    int pivot = keep_largest(keys, rivals);
    if constexpr (IS_DOUBLE) {
      bool is_tied = false;
#pragma unroll
      for (int r = 0; r < LANE_ROWS; ++r) is_tied |= rivals[r] >= 0 && rivals[r] != pivot;
      if (any_lane(is_tied)) {
#pragma unroll
        for (int r = 0; r < LANE_ROWS; ++r)
          keys[r] = rivals[r] < 0 ? 0x80000000 : trailing_bits(pivot_size(a[r][0]));
        pivot = keep_largest(keys, rivals);
      }
    }
    return pivot;
  }
  static DEVICE Real pivot_size_bits(Real x) { return x; }
  static DEVICE Real pivot_size_bits(Complex x) { return pivot_size(x); }

  // Retires the rivals that do not have the largest key, and returns the earliest of the rest.
  static DEVICE int keep_largest(const int (&keys)[LANE_ROWS], int (&rivals)[LANE_ROWS]) {
    const int best = largest(keys);
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r) rivals[r] = keys[r] == best ? rivals[r] : RETIRED;
    return largest(rivals);
  }

  static DEVICE int largest(const int (&values)[LANE_ROWS]) {
    int best = values[0];
#pragma unroll
    for (int r = 1; r < LANE_ROWS; ++r) best = larger(best, values[r]);
    return group_max<GROUP_LANES>(best);
  }

  // The pivot's row retires, and the row at position k takes its position.
  DEVICE void interchange(int k, int pivot) {
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r) {
      const int moved = tags[r] >= tag_of(k, 0) ? (pivot & ~255) | row_of(tags[r]) : tags[r];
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

  template <int WIDTH, int SLIDE>
  DEVICE void update(int row, const Scalar (&multipliers)[LANE_ROWS]) {
#if EXCHANGE == 1
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r)
      if (r == LANE_ROWS - 1 || row < (r + 1) * GROUP_LANES) {
        subtract<WIDTH, SLIDE>(multipliers, [&](int c) { return shuffle(a[r][c], row, GROUP_LANES); });
        break;
      }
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
