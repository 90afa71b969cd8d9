// Inverses, to the sizes of solve_by_team.cu, by Gauss-Jordan elimination with partial pivoting. A
// thread owns LANE_ROWS rows of its wave's columns, in registers. Shared memory takes the matrix
// in, collects the pivots, and puts the inverse in order.
//
// The pivot's row of step k becomes row k of the inverse. The column that step k appends becomes
// the column with the number of that row.

#include "lu/elimination.cuh"

using namespace lu;
using Team = RowTeam<GROUP_LANES, TEAM_WAVES, LANE_ROWS, MOST_COLUMNS, WAVE_RHS, SLOT_BYTES>;
using Inversion = Elimination<Team, MOST_COLUMNS, true>;

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> x;
  Status status;
  Index count, n;
};

DEVICE int pivot_row(const Team &team, int k) { return Tags<Team>::row(team.slot.pivots[k]); }

// Returns the fault.
DEVICE int write_inverse(const Team &team, const Inversion &inversion, int n) {
  const auto step_of = [&](int row) -> int & {
    return reinterpret_cast<int &>(team.slot.panel[row]);
  };
  team.each(n, [&](int k) { step_of(pivot_row(team, k)) = k; });
  team.sync();
  int steps[LANE_ROWS], fault = NO_FAULT;
  Scalar pivots[LANE_ROWS];
  UNROLLED(r, 0, LANE_ROWS) {
    const bool exists = team.row(r) < n;
    steps[r] = exists ? step_of(team.row(r)) : team.row(r);
    pivots[r] = exists ? team.slot.matrix[team.row(r)][steps[r]] : Scalar(1);
    fault = larger(fault, pivot_fault(pivots[r], steps[r]));
  }
  fault = Team::Lanes::max(fault);
  team.sync();
  const int appended = (n - team.wave + TEAM_WAVES - 1) / TEAM_WAVES;
  UNROLLED(r, 0, LANE_ROWS) {
    const Divisor divisor(fault == NO_FAULT ? pivots[r] : not_a_number());
    UNROLLED(c, 0, Inversion::THREAD_COLUMNS)
      if (const int own = c - (Inversion::THREAD_COLUMNS - appended); own >= 0)
        team.slot.matrix[steps[r]][pivot_row(team, own * TEAM_WAVES + team.wave)] =
            divisor.quotient(inversion.a[c][r]);
  }
  team.sync();
  return fault;
}

KERNEL(TEAM_WAVES * LANES, LEAST_BLOCKS) inv_by_team(const Arguments args) {
  Team team;
  const int n = args.n;
  team.run(args.count, [&](Job job) {
    load_matrix(team, args.a, job.index, n, n);
    team.finish_loads();
    Inversion inversion(team, n);
    inversion.run(n, n);
    const int fault = write_inverse(team, inversion, n);
    each_matrix_element(team, args.x, job.index, n, job.is_present ? n : 0,
                        [](Scalar &to, Scalar &cell, Entry at, Team::Slot &) {
                          if (at.exists) to = cell;
                        });
    if (job.is_present && team.is_leader()) args.status.report(job.index, failure_code(fault));
  });
}
