// Solves systems of up to 128 x 128. A thread owns LANE_ROWS rows of its wave's columns while the
// matrix is eliminated in registers. Shared memory takes the matrix in, collects its factors, and
// serves them to the substitutions, a panel of right-hand sides at a time.

#include "lu/elimination.cuh"
#include "lu/substitution.cuh"

struct Arguments {
  Batch<const Scalar> a, b;
  Batch<Scalar> x;
  Status status;
  Index count, n, nrhs, passes, ahead;
};

KERNEL(TEAM_WAVES * LANES, RESIDENT_BLOCKS) solve_by_team(const Arguments args) {
  const Team team;
  const int n = args.n;
  team.each_job(args.count, [&](Job job) {
    Columns columns{team, args.b, args.x, n, job.index, 0, job.is_real ? args.nrhs : 0};
    team.load_matrix(args.a, job.index, n, n);
    columns.load();
    team.finish_loads();
    if (args.ahead && threadIdx.x == 0 && job.index + args.ahead + TEAMS <= args.count)
      prefetch_run(&args.a(job.index + args.ahead), TEAMS * n * n * ITEM);
#if !SKIP
    Elimination(team, n).run(n, n);
    team.sync();
    const Rows rows(team, [&](int i) { return i < n ? row_of(team.note(i)) : i; });
#else
    const Rows rows(team);
#endif

    // A NaN or Inf stays one under every update. It spreads along its row as a multiplier and
    // down its column as part of U, so the diagonal alone tells whether the matrix was finite.
    const int fault = group_max<GROUP_LANES>(diagonal_fault(team, rows, n));
    if (job.is_real && team.is_leader()) args.status.report(job.index, failure_code(fault));

    columns.each_panel(args.passes, [&] {
      Unknowns unknowns(team, rows, false);
#if SKIP < 2
      unknowns.substitute<true, true>(rows, n);
      unknowns.substitute<false, false>(rows, n);
#endif
      unknowns.write(Rows(team), false, fault != NO_FAULT);
    });
  });
}
