// Determinants, to the sizes of solve_by_team.cu. A thread owns LANE_ROWS rows of its wave's
// columns while the matrix is eliminated in registers. Shared memory takes the matrix in, and
// collects the pivots. No factor reaches global memory.

#include "include/determinant.cuh"
#include "lu/elimination.cuh"

using namespace lu;
using Team = RowTeam<GROUP_LANES, TEAM_WAVES, LANE_ROWS, MOST_COLUMNS, WAVE_RHS, SLOT_BYTES>;

struct Arguments {
  Batch<const Scalar> a;
  DeterminantResults results;
  Index count, n;
};

// Each lane scales the columns that have the numbers of its rows. Returns the sum of the shifts.
DEVICE int moderate_columns(const Team &team, int n) {
  int total = 0;
  NO_UNROLL for (int j = team.lane; j < n; j += GROUP_LANES) {
    int peak = 0;
    ROLLED(i, 0, n) peak = larger(peak, magnitude(team.slot.matrix[i][j]));
    ROLLED(i, 0, n) team.slot.matrix[i][j] *= power_of_two(moderating_shift(peak));
    total += moderating_shift(peak);
  }
  return total;
}

KERNEL(TEAM_WAVES * LANES, LEAST_BLOCKS) det_by_team(const Arguments args) {
  Team team;
  const int n = args.n;
  team.run(args.count, [&](Job job) {
    Determinant product;
    bool is_suspect = false;
    // Only a matrix with a pivot near an end of the range is scaled, and eliminated again.
    ROLLED(attempt, 0, 2) {
      load_matrix(team, args.a, job.index, n, n);
      team.finish_loads();
      const int shift = is_suspect && team.wave == 0 ? moderate_columns(team, n) : 0;
      if (attempt > 0) team.sync();
      Elimination<Team, STAGE_COLUMNS>(team, n).run(n, n);
      product = {1, -shift};
      NO_UNROLL for (int k = team.lane; k < n; k += GROUP_LANES) {
        const int tag = team.slot.pivots[k];
        const Scalar pivot = team.slot.matrix[Tags<Team>::row(tag)][k];
        product.multiply(pivot, Tags<Team>::position(tag) != k);
        is_suspect |= is_near_underflow(pivot) | !is_finite(pivot);
      }
      is_suspect = Team::Lanes::any(is_suspect);
      if (LIKELY(!team.any_team(is_suspect))) break;
    }
    product.gather<GROUP_LANES>();
    if (job.is_present && team.is_leader()) product.store(args.results, job.index);
  });
}
