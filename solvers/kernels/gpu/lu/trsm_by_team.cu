// Solves with triangles that fit in shared memory. A team takes some columns of one matrix, and a
// thread owns LANE_ROWS rows of WAVE_RHS of them at a time.

#include "lu/substitution.cuh"

using namespace lu;
using Team = RowTeam<GROUP_LANES, TEAM_WAVES, LANE_ROWS, MOST_COLUMNS, WAVE_RHS, SLOT_BYTES>;

struct Arguments {
  Batch<const Scalar> a, b;
  Batch<Scalar> x;
  Status status;
  Index conjugate, checked;
  Split split;
};

DEVICE bool is_read(int i, int j) { return i == j ? !IS_UNIT : IS_LOWER ? i > j : i < j; }

DEVICE int triangle_fault(const Team &team, int n) {
  int bits = 0;
  UNROLL_BY(2) for (int j = team.wave; j < n; j += TEAM_WAVES)
    UNROLLED(r, 0, LANE_ROWS)
      if (const int i = team.row(r); i < n && is_read(i, j))
        bits = larger(bits, magnitude(team.slot.matrix[i][j]));
  const int fault = IS_UNIT ? NO_FAULT : diagonal_fault(team, Rows(team), n);
  return team.worst(is_finite_magnitude(bits) ? fault : FAULT_NOT_FINITE);
}

KERNEL(TEAM_WAVES * LANES) trsm_by_team(const Arguments args) {
  Team team;
  const int n = args.split.n;
  team.run(args.split.jobs(), [&](Job job) {
    auto columns = args.split.columns(team, job, args.b, args.x);
    load_matrix(team, args.a, columns.matrix, n, n, [](int i, int j) { return is_read(i, j); });
    columns.load();
    team.finish_loads();

    const int fault = args.checked ? triangle_fault(team, n) : NO_FAULT;
    if (args.checked && job.is_present && team.is_leader() && columns.first == 0)
      args.status.report(columns.matrix, failure_code(fault));

    const Rows rows(team);
    columns.each_panel(args.split.passes, [&] {
      Unknowns unknowns(team, rows, n, args.conjugate);
      unknowns.substitute<IS_LOWER, IS_UNIT>(rows, n);
      unknowns.unscale();
      unknowns.write(rows, args.conjugate, fault != NO_FAULT);
    });
  });
}
