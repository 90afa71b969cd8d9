// Solves systems that fit a multiprocessor: to order 192 in float32, 96 in complex128, else 128.
// A thread owns LANE_ROWS rows of its wave's columns while the matrix is eliminated in registers.
// Shared memory takes the matrix in, collects its factors, and serves them to the substitutions,
// a panel of right-hand sides at a time.

#include "lu/elimination.cuh"
#include "lu/substitution.cuh"

using namespace lu;
using Team = RowTeam<GROUP_LANES, TEAM_WAVES, LANE_ROWS, MOST_COLUMNS, WAVE_RHS, SLOT_BYTES>;

struct Arguments {
  Batch<const Scalar> a, b;
  Batch<Scalar> x;
  Status status;
  Index count, n, nrhs, passes;
};

// Each lane checks the columns that have the numbers of its rows. The diagonal is nearly always
// enough to show that none is near underflow. All lanes loop alike, or the compiler would guard
// each later shuffle.
DEVICE ColumnMask scale_up_columns(const Team &team, int n) {
  const auto entry = [&](int i, int r) -> Scalar & {
    return team.slot.matrix[i][smaller(team.row(r), MOST_COLUMNS - 1)];
  };
  ColumnMask scaled = 0;
  UNROLLED(r, 0, LANE_ROWS)
    scaled |= ((team.row(r) < n) & is_near_underflow(entry(team.row(r), r))) << r;
  if (LIKELY(!team.any_team(scaled != 0))) return 0;
  NO_UNROLL for (int i = 0; i < n && any_lane(scaled != 0); ++i)
    UNROLLED(r, 0, LANE_ROWS) scaled &= ~(!is_near_underflow(entry(i, r)) << r);
  if (!team.any_team(scaled != 0)) return 0;
  NO_UNROLL for (int i = team.wave; i < n; i += TEAM_WAVES)
    UNROLLED(r, 0, LANE_ROWS) if (scaled >> r & 1) entry(i, r) *= SCALE_UP;
  team.sync();
  return scaled;
}

KERNEL(TEAM_WAVES * LANES, LEAST_BLOCKS) solve_by_team(const Arguments args) {
  Team team;
  const int n = args.n;
  team.run(args.count, [&](Job job) {
    Columns<Team> columns{team, args.b, args.x, n, job.index, 0, job.is_present ? args.nrhs : 0};
    load_matrix(team, args.a, job.index, n, n);
    columns.load();
    team.finish_loads();
    const ColumnMask scaled = scale_up_columns(team, n);
    Elimination<Team, STAGE_COLUMNS>(team, n).run(n, n);
    const Rows rows(team, [&](int i) { return i < n ? Tags<Team>::row(team.slot.pivots[i]) : i; });

    const int fault = Team::Lanes::max(diagonal_fault(team, rows, n));
    if (job.is_present && team.is_leader()) args.status.report(job.index, failure_code(fault));

    columns.each_panel(args.passes, [&] {
      Unknowns unknowns(team, rows, n, false);
      unknowns.substitute<true, true>(rows, n);
      unknowns.substitute<false, false>(rows, n);
      unknowns.unscale(scaled);
      unknowns.write(Rows(team), false, fault != NO_FAULT);
    });
  });
}
