// Solves with LU factors that fit in shared memory, where the pivots sit too. A team takes some
// columns of one matrix, and a thread owns LANE_ROWS rows of WAVE_RHS of them at a time.

#include "lu/substitution.cuh"
#include "lu/valid_pivot.cuh"

using namespace lu;
using Team = RowTeam<GROUP_LANES, TEAM_WAVES, LANE_ROWS, MOST_COLUMNS, WAVE_RHS, SLOT_BYTES>;

struct Arguments {
  Batch<const Scalar> lu;  // transposed already, if TRANSPOSED
  Batch<const int> pivots;
  Batch<const Scalar> b;
  Batch<Scalar> x;
  Index conjugate;
  Split split;
};

// Stores the pivots, counted from 0, and returns whether all of this lane's are valid. One that
// names no row is stored as no interchange.
DEVICE bool load_pivots(const Team &team, const Batch<const int> &pivots, Index matrix, int n) {
  bool valid = true;
  UNROLLED(r, 0, LANE_ROWS)
    if (const int k = team.row(r); k < n) {
      const unsigned pivot = pivots(matrix, k) - 1u;
      valid &= is_valid_pivot(pivot, k, n);
      if (team.wave == 0) team.slot.pivots[k] = pivot < unsigned(n) ? pivot : k;
    }
  return valid;
}

// Where each row was before the interchanges, found by following it back through them.
DEVICE Rows<Team> origins(const Team &team, int n) {
  Rows rows(team);
  UNROLL_BY(4) for (int k = n - 1; k >= 0; --k) {
    const int pivot = team.slot.pivots[k];
    UNROLL for (int &row : rows.of) row = row == k ? pivot : row == pivot ? k : row;
  }
  return rows;
}

KERNEL(TEAM_WAVES * LANES) getrs_by_team(const Arguments args) {
  Team team;
  const int n = args.split.n;
  team.run(args.split.jobs(), [&](Job job) {
    auto columns = args.split.columns(team, job, args.b, args.x);
    load_matrix(team, args.lu, columns.matrix, n, n);
    columns.load();
    const bool is_valid = load_pivots(team, args.pivots, columns.matrix, n);
    const bool failed = Team::Lanes::max(int(!is_valid));
    team.finish_loads();

    const Rows plain(team), permuted = origins(team, n);
    columns.each_panel(args.split.passes, [&] {
      Unknowns unknowns(team, TRANSPOSED ? plain : permuted, n, args.conjugate);
      unknowns.substitute<true, !TRANSPOSED>(plain, n);
      unknowns.substitute<false, TRANSPOSED>(plain, n);
      unknowns.unscale();
      unknowns.write(TRANSPOSED ? permuted : plain, args.conjugate, failed);
    });
  });
}
