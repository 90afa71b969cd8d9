// Solves systems that fit a multiprocessor: to order 192 in float32, 96 in complex128, else 128.
// A thread owns LANE_ROWS rows of its wave's columns while the matrix is eliminated in registers.
// Shared memory takes the matrix in, collects its factors, and serves them to the substitutions,
// a panel of right-hand sides at a time.

#include "lu/elimination.cuh"
#include "lu/substitution.cuh"

struct Arguments {
  Batch<const Scalar> a, b;
  Batch<Scalar> x;
  Status status;
  Index count, n, nrhs, passes;
};

// A lane answers for the columns that have its rows' numbers. The diagonal is nearly always enough
// to show that none is faint. All lanes loop alike, or the compiler would guard each later shuffle.
DEVICE Lifted lift_columns(const Team &team, int n) {
  const auto entry = [&](int i, int r) -> Scalar & {
    return team.slot.matrix[i][smaller(team.row(r), MOST_COLUMNS - 1)];
  };
  Lifted lifted = 0;
#pragma unroll
  for (int r = 0; r < LANE_ROWS; ++r)
    lifted |= ((team.row(r) < n) & is_faint(entry(team.row(r), r))) << r;
  if (__builtin_expect(!team.any(lifted != 0), true)) return 0;
#pragma unroll 1
  for (int i = 0; i < n && any_lane(lifted != 0); ++i)
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r) lifted &= ~(!is_faint(entry(i, r)) << r);
  if (!team.any(lifted != 0)) return 0;
#pragma unroll 1
  for (int i = team.wave; i < n; i += TEAM_WAVES)
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r)
      if (lifted >> r & 1) entry(i, r) *= LIFT;
  team.sync();
  return lifted;
}

KERNEL(TEAM_WAVES * LANES, LEAST_BLOCKS) solve_by_team(const Arguments args) {
  Team team;
  const int n = args.n;
  team.each_job(args.count, [&](Job job) {
    Columns columns{team, args.b, args.x, n, job.index, 0, job.is_real ? args.nrhs : 0};
    load_matrix(team, args.a, job.index, n, n);
    columns.load();
    team.finish_loads();
    const Lifted lifted = lift_columns(team, n);
    Elimination(team, n).run(n, n);
    const Rows rows(team, [&](int i) { return i < n ? row_of(team.slot.notes[i]) : i; });

    // A NaN or Inf stays one under every update. It spreads along its row as a multiplier and
    // down its column as part of U, so the diagonal alone tells whether the matrix was finite.
    const int fault = group_max<GROUP_LANES>(diagonal_fault(team, rows, n));
    if (job.is_real && team.is_leader()) args.status.report(job.index, failure_code(fault));

    columns.each_panel(args.passes, [&] {
      Unknowns unknowns(team, rows, n, false);
      unknowns.substitute<true, true>(rows, n);
      unknowns.substitute<false, false>(rows, n);
      unknowns.restore(lifted);
      unknowns.write(Rows(team), false, fault != NO_FAULT);
    });
  });
}
