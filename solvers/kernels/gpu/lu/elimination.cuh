// Gaussian elimination with partial pivoting, by a team, in registers.
//
// A column lies within one wave, which finds its pivot and writes it, now final, back to shared
// memory. Retired rows get a multiplier of zero, and so keep their part of U until then. The wave's
// other columns slide one place left as they are updated, so its next pivot column is always the
// first, and the loop over columns needs no unrolling to index registers. The update gets shorter
// by STAGE_COLUMNS at a time.

#include "lu/search.cuh"

constexpr int THREAD_COLUMNS = MOST_COLUMNS / TEAM_WAVES;

// What a lane needs for one column's update.
struct Step {
  int pivot_row;
  Scalar multipliers[LANE_ROWS];
};

struct Elimination {
  const Team &team;
  Scalar a[THREAD_COLUMNS][LANE_ROWS];
  int tags[LANE_ROWS];

  // What lies beyond the matrix is read too, but is never in a pivot's row or column.
  DEVICE Elimination(const Team &team, int m) : team(team) {
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r) {
      const int row = team.row(r);
      tags[r] = row < m ? tag_of(row, row) : RETIRED;
#pragma unroll
      for (int c = 0; c < THREAD_COLUMNS; ++c)
        a[c][r] = team.slot.matrix[row][c * TEAM_WAVES + team.wave];
    }
  }

  // Eliminates the first `steps` of n columns. The kth note is then the tag of the kth pivot.
  DEVICE void run(int steps, int n) {
    if constexpr (TEAM_WAVES == 1) run_alone<THREAD_COLUMNS>(0, steps, n);
    else run_together(steps, n);
    team.sync();
  }

  // One wave has a loop for each stage, with no branch in the update.
  template <int WIDTH> DEVICE void run_alone(int k, int steps, int n) {
    constexpr int NEXT = (WIDTH - 1) / STAGE_COLUMNS * STAGE_COLUMNS;
#pragma unroll 1
    for (; k < smaller(steps, n - NEXT); ++k) {
      const Step step = finish_column(k);
#pragma unroll
      for (int c = 1; c < WIDTH; ++c) subtract(step, entry(step.pivot_row, c), c, c - 1);
    }
    if constexpr (NEXT > 0) run_alone<NEXT>(k, steps, n);
  }

  // While the other waves apply step k, the one that has the next column updates that column alone
  // and finishes it. It catches up one step later.
  DEVICE void run_together(int steps, int n) {
    int width = (n - team.wave + TEAM_WAVES - 1) / TEAM_WAVES;
    Step own, other = {};
    if (team.wave == 0) own = finish_column(0);
#pragma unroll 1
    for (int k = 0; k < steps; ++k) {
      const int wait = unsigned(team.wave - k) % TEAM_WAVES;  // for this wave's next column
      sync_block();
      if (wait != 0) other = receive(k);
      if (wait == 1 && k + 1 < steps) {
        subtract(other, entry(other.pivot_row, 0), 0, 0);
        receive_tags();
        own = finish_column(k + 1);
      } else {
        update<0>(other, width);
        if (wait == 0) update<1>(own, width--);
      }
    }
  }

  DEVICE Step finish_column(int k) {
    Search search;
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r) search.entries[r] = a[0][r], search.rivals[r] = tags[r];
    const int pivot = search.pivot();
    if (team.lane == 0) team.slot.notes[k] = pivot;

    Step step = {row_of(pivot)};
    const Divisor divisor = pivot_divisor(entry(step.pivot_row, 0));
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r) {
      const int row = team.row(r);
      const Scalar quotient = divisor.quotient(a[0][r]);
      tags[r] = interchanged(tags[r], row, k, pivot);
      step.multipliers[r] = tags[r] < 0 ? Scalar(0) : quotient;
      if constexpr (TEAM_WAVES > 1) {
        team.mailbox().multipliers[k & 1][row] = step.multipliers[r];
        team.mailbox().tags[row] = tags[r];
      }
      team.slot.matrix[row][k] = tags[r] < 0 ? a[0][r] : quotient;
    }
    return step;
  }

  DEVICE Step receive(int k) const {
    Step step = {row_of(team.slot.notes[k])};
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r)
      step.multipliers[r] = team.mailbox().multipliers[k & 1][team.row(r)];
    return step;
  }

  DEVICE void receive_tags() {
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r) tags[r] = team.mailbox().tags[team.row(r)];
  }

  // Column c of any row, from the lane that holds it.
  DEVICE Scalar entry(int row, int c) const {
    Scalar x = a[c][0];
#pragma unroll
    for (int r = 1; r < LANE_ROWS; ++r) x = row >= r * GROUP_LANES ? a[c][r] : x;
    return shuffle(x, row, GROUP_LANES);
  }

  DEVICE void subtract(const Step &step, Scalar u, int from, int to) {
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r) a[to][r] = mul_add(-step.multipliers[r], u, a[from][r]);
  }

  // Where a whole wave has the same pivot, a branch picks its row's registers, and saves selects.
  template <int SLIDE, int R = 0> DEVICE void update(const Step &step, int width) {
    const int row = step.pivot_row;
    if constexpr (TEAMS == 1 && R + 1 < LANE_ROWS)
      if (row >= (R + 1) * LANES) return update<SLIDE, R + 1>(step, width);
    const auto fetch = [&](int c) { return TEAMS == 1 ? shuffle(a[c][R], row) : entry(row, c); };

    // The shuffles run a few columns ahead, so that no stage starts by waiting for them.
    constexpr int LEAD = 4;
    Scalar u[THREAD_COLUMNS];
#pragma unroll
    for (int c = SLIDE; c < LEAD; ++c) u[c] = fetch(c);
#pragma unroll
    for (int c = 0; c < THREAD_COLUMNS; ++c) {
      if (c > 0 && c % STAGE_COLUMNS == 0 && c >= width) break;
      if (c + LEAD < THREAD_COLUMNS) u[c + LEAD] = fetch(c + LEAD);
      if (c >= SLIDE) subtract(step, u[c], c, c - SLIDE);
    }
  }

  // Completes the notes of a tall matrix, and the columns of a wide one.
  DEVICE void write_remainder(int steps, int n) {
    if constexpr (TEAM_WAVES > 1) receive_tags();
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r)
      if (team.wave == 0 && tags[r] >= 0) team.slot.notes[position_of(tags[r])] = tags[r];
    const int first = steps + unsigned(team.wave - steps) % TEAM_WAVES;
#pragma unroll
    for (int c = 0; c < THREAD_COLUMNS; ++c) {
      const int j = first + c * TEAM_WAVES;
      if (j >= n) break;
#pragma unroll
      for (int r = 0; r < LANE_ROWS; ++r) team.slot.matrix[team.row(r)][j] = a[c][r];
    }
    team.sync();
  }
};
