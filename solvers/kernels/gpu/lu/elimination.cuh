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
  Scalar own[LANE_ROWS], other[LANE_ROWS] = {};
  int left;
  int own_row, other_row = 0;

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
    if (AHEAD && WIDTH == THREAD_COLUMNS && team.wave == 0) own_row = row_of(finish_column(0, own));
    constexpr int NEXT = MODE ? 0 : (WIDTH - 1) / STAGE_COLUMNS * STAGE_COLUMNS;
    left = (n - team.wave + TEAM_WAVES - 1) / TEAM_WAVES;
    const int end = smaller(steps, ((n + TEAM_WAVES - 1) / TEAM_WAVES - NEXT) * TEAM_WAVES);
#pragma unroll 1
    for (; k < end; ++k)
      if constexpr (AHEAD) step_ahead<WIDTH>(k, steps);
      else step<WIDTH>(k);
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

  template <int WIDTH> DEVICE void step_ahead(int k, int steps) {
    const int turn = unsigned(team.wave - k) % TEAM_WAVES;
    sync_block();
    if (turn != 0) other_row = row_of(read_column(k, other));
    if (turn == 1 && k + 1 < steps) {
      subtract<1, 0>(other, [&](int c) { return entry(other_row, c); });
      own_row = row_of(finish_column(k + 1, own));
    } else {
      update<WIDTH, 0>(other_row, other);
      if (turn == 0) update<WIDTH, 1>(own_row, own);
    }
  }

  DEVICE int finish_column(int k, Scalar (&multipliers)[LANE_ROWS]) {
    if (TEAM_WAVES > 1 && k > 0) read_tags();
    const int pivot = find_pivot();
    const Divisor divisor = pivot_divisor(entry(row_of(pivot), 0));
    interchange(k, pivot);
    if (team.lane == 0) team.note(k) = pivot;
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r) {
      const Scalar quotient = divisor.quotient(a[r][0]);
      multipliers[r] = tags[r] < 0 ? Scalar(0) : quotient;
      if constexpr (TEAM_WAVES > 1) shared_tag(r) = tags[r], shared_multiplier(k, r) = multipliers[r];
      team.matrix(team.row(r), k) = tags[r] < 0 ? a[r][0] : quotient;
    }
    return pivot;
  }

  DEVICE int &shared_tag(int r) const { return team.at<int>(team.row(r) * 4, SPARE_START + 2 * MOST_ROWS * ITEM); }
  DEVICE Scalar &shared_multiplier(int k, int r) const {
    return team.at<Scalar>((k & 1) * MOST_ROWS * ITEM, team.row(r) * ITEM + SPARE_START);
  }
  DEVICE void read_tags() {
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r) tags[r] = shared_tag(r);
  }

  DEVICE int read_column(int k, Scalar (&multipliers)[LANE_ROWS]) {
    const int pivot = team.note(k);
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r) multipliers[r] = shared_multiplier(k, r);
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
    const auto pivot_row = [&](int c) { return shuffle(a[R][c], row, GROUP_LANES); };
#else
    const auto pivot_row = [&](int c) { return entry(row, c); };
#endif
#if MODE == 0
    subtract<WIDTH, SLIDE>(multipliers, pivot_row);
#elif MODE == 3
    choose<0, (WIDTH + STAGE_COLUMNS - 1) / STAGE_COLUMNS, SLIDE>(multipliers, pivot_row);
#else
    constexpr int S = STAGE_COLUMNS, LEAD = MODE == 2 ? 4 : 0;
    Scalar u[WIDTH];
#pragma unroll
    for (int c = SLIDE; c < LEAD; ++c) u[c] = pivot_row(c);
#pragma unroll
    for (int first = 0; first < WIDTH; first += S) {
      if (first > 0 && first >= left) break;
#pragma unroll
      for (int c = first + LEAD; c < first + LEAD + S; ++c) if (c >= SLIDE && c < WIDTH) u[c] = pivot_row(c);
#pragma unroll
      for (int c = first; c < first + S; ++c)
#pragma unroll
        for (int r = 0; r < LANE_ROWS; ++r) if (c >= SLIDE && c < WIDTH) a[r][c - SLIDE] = mul_add(-multipliers[r], u[c], a[r][c]);
    }
#endif
    left -= SLIDE;
  }

  template <int LO, int HI, int SLIDE, class PivotRow>
  DEVICE void choose(const Scalar (&multipliers)[LANE_ROWS], PivotRow pivot_row) {
    constexpr int MID = (LO + HI) / 2;
    if constexpr (HI - LO == 1) subtract<smaller(HI * STAGE_COLUMNS, THREAD_COLUMNS), SLIDE>(multipliers, pivot_row);
    else if (left > MID * STAGE_COLUMNS) choose<MID, HI, SLIDE>(multipliers, pivot_row);
    else choose<LO, MID, SLIDE>(multipliers, pivot_row);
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
  DEVICE void write_remainder(int steps, int n) {
    if constexpr (TEAM_WAVES > 1) read_tags();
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
