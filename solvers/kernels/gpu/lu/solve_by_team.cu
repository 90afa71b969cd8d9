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

KERNEL(TEAM_WAVES * LANES, RESIDENT_BLOCKS) solve_by_team(const Arguments args) {
  Team team;
  const int n = args.n;
  team.each_job(args.count, [&](Job job) {
    Columns columns{team, args.b, args.x, n, job.index, 0, job.is_real ? args.nrhs : 0};
    load_matrix(team, args.a, job.index, n, n);
    columns.load();
    team.finish_loads();
    Elimination(team, n).run(n, n);
    const Rows rows(team, [&](int i) { return i < n ? row_of(team.slot.notes[i]) : i; });

    // A NaN or Inf stays one under every update. It spreads along its row as a multiplier and
    // down its column as part of U, so the diagonal alone tells whether the matrix was finite.
    const int fault = group_max<GROUP_LANES>(diagonal_fault(team, rows, n));
    if (job.is_real && team.is_leader()) args.status.report(job.index, failure_code(fault));

    columns.each_panel(args.passes, [&] {
      Unknowns unknowns(team, rows, false);
      unknowns.substitute<true, true>(rows, n);
      unknowns.substitute<false, false>(rows, n);
      unknowns.write(Rows(team), false, fault != NO_FAULT);
    });
  });
}
