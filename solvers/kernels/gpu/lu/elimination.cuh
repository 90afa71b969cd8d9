// Gaussian elimination with partial pivoting, by a team, in registers.
//
// A column lies within one wave, which finds its pivot and writes it, now final, back to shared
// memory. Retired rows get a multiplier of zero, and so keep their part of U until then. The wave's
// other columns slide one place left as they are updated, so its next pivot column is always the
// first, and the loop over columns needs no unrolling to index registers. The update gets shorter
// by STAGE_COLUMNS at a time.
//
// With INVERTS it is Gauss-Jordan elimination in place. Retired rows are updated too, and each step
// appends a column of the inverse where the sliding has made room. No row is divided by its pivot.

#pragma once
#include "lu/team.cuh"

namespace lu {

// Rows never move. Each carries a tag with the position that LAPACK's interchanges would have given
// it, until it has been a pivot and retires.
constexpr int RETIRED = -1;

// A tag holds a row's position and where it is stored, and is larger for earlier positions.
template <class Team> struct Tags {
  static constexpr int BITS = ceil_log2(Team::MOST_ROWS), MASK = (1 << BITS) - 1;

  static DEVICE int of(int position, int row) { return (MASK - position) << BITS | row; }
  static DEVICE int position(int tag) { return MASK - (tag >> BITS); }
  static DEVICE int row(int tag) { return tag & MASK; }

  // After step k, the pivot's row has retired, and the row from position k has its position.
  static DEVICE int interchanged(int tag, int row, int k, int pivot) {
    const int moved = tag >= of(k, 0) ? (pivot & ~MASK) | row : tag;
    return tag == pivot ? RETIRED : moved;
  }
};

// The word of an entry's size that starts `skipped` bits in. Its first bit is to be ignored.
DEVICE int size_word(float x, int skipped) { return unsigned(__float_as_int(x)) << skipped; }
DEVICE int size_word(double x, int skipped) {
  return static_cast<unsigned long long>(__double_as_longlong(x)) << skipped >> 32;
}
DEVICE int size_word(Complex x, int skipped) { return size_word(abs1(x), skipped); }

// Finds the earliest row among those with the largest entry. Sizes are compared as integers, so
// that all lanes agree even on NaN, and as many bits at a time as fit in a word above the tag. The
// first such digit nearly always decides it.
template <class Team> struct PivotSearch {
  static constexpr int TAG_BITS = 2 * Tags<Team>::BITS, TAG_MASK = (1 << TAG_BITS) - 1;
  Scalar entries[Team::ROWS];
  int candidates[Team::ROWS], winner;  // tags

  DEVICE int pivot() {
    constexpr int DIGIT = 31 - TAG_BITS, BITS = 8 * sizeof(Real) - 1;
    if (__builtin_expect(compare(0), false)) {
      NO_UNROLL for (int skipped = DIGIT; skipped < BITS; skipped += DIGIT) compare(skipped);
    }
    return winner;
  }

  // Retires the candidates that lose on one digit. Returns whether any group is left with a tie.
  DEVICE bool compare(int skipped) {
    int keys[Team::ROWS], best;
    UNROLLED(r, 0, Team::ROWS) {
      keys[r] = (size_word(entries[r], skipped) & 0x7fffffff & ~TAG_MASK) | candidates[r];
      best = r == 0 ? keys[r] : larger(best, keys[r]);
    }
    best = Team::Lanes::max(best);
    winner = best & TAG_MASK;
    bool is_tied = false;
    UNROLLED(r, 0, Team::ROWS) {
      const bool is_equal = keys[r] >= best - winner;
      is_tied |= is_equal & (keys[r] != best);
      candidates[r] = is_equal ? candidates[r] : RETIRED;
    }
    return any_lane(is_tied);
  }
};

template <class Team, int STAGE_COLUMNS, bool INVERTS = false> struct Elimination {
  static_assert(!INVERTS || STAGE_COLUMNS >= Team::COLUMNS);
  static constexpr int ROWS = Team::ROWS, WAVES = Team::WAVES;
  static constexpr int THREAD_COLUMNS = Team::COLUMNS / WAVES;

  // What a lane needs for one column's update.
  struct Step {
    int pivot_row;
    Scalar multipliers[ROWS];
  };

  const Team &team;
  Scalar a[THREAD_COLUMNS][ROWS];
  int tags[ROWS];

  // What lies beyond the matrix is read too, but is never in a pivot's row or column.
  DEVICE Elimination(const Team &team, int m) : team(team) {
    UNROLLED(r, 0, ROWS) {
      const int row = team.row(r);
      tags[r] = row < m ? Tags<Team>::of(row, row) : RETIRED;
      UNROLLED(c, 0, THREAD_COLUMNS) a[c][r] = team.slot.matrix[row][c * WAVES + team.wave];
    }
  }

  // Eliminates the first `steps` of n columns. The slot's pivots are then their rows' tags.
  DEVICE void run(int steps, int n) {
    if constexpr (WAVES == 1) run_alone<THREAD_COLUMNS>(0, steps, n);
    else run_together(steps, n);
    team.sync();
  }

  // One wave has a loop for each stage, with no branch in the update.
  template <int WIDTH> DEVICE void run_alone(int k, int steps, int n) {
    constexpr int NEXT = (WIDTH - 1) / STAGE_COLUMNS * STAGE_COLUMNS;
    NO_UNROLL for (; k < smaller(steps, n - NEXT); ++k) {
      const Step step = finish_column(k);
      UNROLLED(c, 1, WIDTH) subtract(step, entry(step.pivot_row, c), c, c - 1);
      append(step);
    }
    if constexpr (NEXT > 0) run_alone<NEXT>(k, steps, n);
  }

  // While the other waves apply step k, the one that has the next column updates that column alone
  // and finishes it. It catches up one step later.
  DEVICE void run_together(int steps, int n) {
    int width = (n - team.wave + WAVES - 1) / WAVES;
    Step own, other = {};
    if (team.wave == 0) own = finish_column(0);
    ROLLED(k, 0, steps) {
      const int wait = unsigned(team.wave - k) % WAVES;  // for this wave's next column
      sync_block();
      if (wait != 0) other = receive(k);
      if (wait == 1 && k + 1 < steps) {
        subtract(other, entry(other.pivot_row, 0), 0, 0);
        receive_tags();
        own = finish_column(k + 1);
      } else {
        update<0>(other, width);
        if (wait == 0) update<1>(own, width--), append(own);
      }
    }
  }

  DEVICE Step finish_column(int k) {
    PivotSearch<Team> search;
    UNROLLED(r, 0, ROWS) search.entries[r] = a[0][r], search.candidates[r] = tags[r];
    const int pivot = search.pivot();
    if (team.lane == 0) team.slot.pivots[k] = pivot;

    Step step = {Tags<Team>::row(pivot)};
    const Divisor divisor = pivot_divisor(entry(step.pivot_row, 0));
    UNROLLED(r, 0, ROWS) {
      const int row = team.row(r);
      const Scalar quotient = divisor.quotient(a[0][r]);
      tags[r] = Tags<Team>::interchanged(tags[r], row, k, pivot);
      step.multipliers[r] = (INVERTS ? row == step.pivot_row : tags[r] < 0) ? Scalar(0) : quotient;
      if constexpr (WAVES > 1) {
        team.exchange().multipliers[k & 1][row] = step.multipliers[r];
        team.exchange().tags[row] = tags[r];
      }
      team.slot.matrix[row][k] = tags[r] < 0 ? a[0][r] : quotient;
    }
    return step;
  }

  DEVICE void append(const Step &step) {
    if constexpr (INVERTS)
      UNROLLED(r, 0, ROWS)
        a[THREAD_COLUMNS - 1][r] = team.row(r) == step.pivot_row ? Scalar(1) : -step.multipliers[r];
  }

  DEVICE Step receive(int k) const {
    Step step = {Tags<Team>::row(team.slot.pivots[k])};
    UNROLLED(r, 0, ROWS) step.multipliers[r] = team.exchange().multipliers[k & 1][team.row(r)];
    return step;
  }

  DEVICE void receive_tags() {
    UNROLLED(r, 0, ROWS) tags[r] = team.exchange().tags[team.row(r)];
  }

  // Column c of any row, from the lane that holds it.
  DEVICE Scalar entry(int row, int c) const {
    Scalar x = a[c][0];
    UNROLLED(r, 1, ROWS) x = row >= r * Team::WIDTH ? a[c][r] : x;
    return team.broadcast(x, row);
  }

  DEVICE void subtract(const Step &step, Scalar u, int from, int to) {
    UNROLLED(r, 0, ROWS) a[to][r] = mul_add(-step.multipliers[r], u, a[from][r]);
  }

  // Where a whole wave has the same pivot, a branch picks its row's registers, and saves selects.
  template <int SLIDE, int R = 0> DEVICE void update(const Step &step, int width) {
    const int row = step.pivot_row;
    constexpr bool IS_ALONE = Team::TEAMS == 1;
    if constexpr (IS_ALONE && R + 1 < ROWS)
      if (row >= (R + 1) * LANES) return update<SLIDE, R + 1>(step, width);
    const auto fetch = [&](int c) { return IS_ALONE ? shuffle(a[c][R], row) : entry(row, c); };

    // The shuffles run a few columns ahead, so that no stage starts by waiting for them.
    constexpr int LEAD = 4;
    Scalar u[THREAD_COLUMNS];
    UNROLLED(c, SLIDE, LEAD) u[c] = fetch(c);
    UNROLLED(c, 0, THREAD_COLUMNS) {
      if (c > 0 && c % STAGE_COLUMNS == 0 && c >= width) break;
      if (c + LEAD < THREAD_COLUMNS) u[c + LEAD] = fetch(c + LEAD);
      if (c >= SLIDE) subtract(step, u[c], c, c - SLIDE);
    }
  }

  // Completes the pivots of a tall matrix, and the columns of a wide one.
  DEVICE void write_remainder(int steps, int n) {
    if constexpr (WAVES > 1) receive_tags();
    UNROLLED(r, 0, ROWS)
      if (team.wave == 0 && tags[r] >= 0) team.slot.pivots[Tags<Team>::position(tags[r])] = tags[r];
    const int first = steps + unsigned(team.wave - steps) % WAVES;
    UNROLLED(c, 0, THREAD_COLUMNS) {
      const int j = first + c * WAVES;
      if (j >= n) break;
      UNROLLED(r, 0, ROWS) team.slot.matrix[team.row(r)][j] = a[c][r];
    }
    team.sync();
  }
};

}  // namespace lu
