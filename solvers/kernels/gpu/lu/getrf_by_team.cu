// LU factors of any shape, to the sizes of solve_by_team.cu. A thread owns LANE_ROWS rows of its
// wave's columns while the matrix is eliminated in registers. Shared memory takes the matrix in and
// collects its factors, whose rows are put in order as they are stored.

#include "lu/elimination.cuh"

using namespace lu;
using Team = RowTeam<GROUP_LANES, TEAM_WAVES, LANE_ROWS, MOST_COLUMNS, WAVE_RHS, SLOT_BYTES>;

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> lu;
  Batch<int> pivots;
  Status status;
  Index count, m, n;
};

DEVICE Scalar factor(const Team::Slot &slot, int i, int j) {
  return slot.matrix[Tags<Team>::row(slot.pivots[i])][j];
}

// A NaN or Inf stays one under every update, so the factors tell whether the matrix was finite.
DEVICE int factors_fault(const Team &team, int m, int n) {
  int fault = NO_FAULT;
  UNROLLED(r, 0, LANE_ROWS) {
    const int i = team.row(r);
    if (i >= m) continue;
    int bits = 0;
    UNROLL_BY(4) for (int j = team.wave; j < n; j += TEAM_WAVES)
      bits = larger(bits, magnitude(team.slot.matrix[i][j]));
    if (!is_finite_magnitude(bits)) fault = FAULT_NOT_FINITE;
    if (i < n) fault = larger(fault, pivot_fault(factor(team.slot, i, i), i));
  }
  return team.worst(fault);
}

DEVICE void fill_nan(const Team &team, int n) {
  NO_UNROLL for (int j = team.wave; j < n; j += TEAM_WAVES)
    for (int r = 0; r < LANE_ROWS; ++r) team.slot.matrix[team.row(r)][j] = not_a_number();
}

KERNEL(TEAM_WAVES * LANES, LEAST_BLOCKS) getrf_by_team(const Arguments args) {
  Team team;
  const int m = args.m, n = args.n, steps = smaller(m, n);
  team.run(args.count, [&](Job job) {
    load_matrix(team, args.a, job.index, m, n);
    team.finish_loads();
    Elimination<Team, STAGE_COLUMNS> elimination(team, m);
    elimination.run(steps, n);
    elimination.write_remainder(steps, n);

    const int fault = factors_fault(team, m, n);
    team.sync();
    if (fault == FAULT_NOT_FINITE) fill_nan(team, n);
    team.sync();
    each_matrix_element(team, args.lu, job.index, m, job.is_present ? n : 0,
                        [](Scalar &to, Scalar &, Entry at, Team::Slot &slot) {
                          if (at.exists) to = factor(slot, at.i, at.j);
                        });
    if (!job.is_present) return;
    for (int k = team.wave * GROUP_LANES + team.lane; k < steps; k += TEAM_WAVES * GROUP_LANES)
      args.pivots(job.index, k) = Tags<Team>::position(team.slot.pivots[k]) + 1;
    if (team.is_leader()) args.status.report(job.index, failure_code(fault));
  });
}
