// The threads that share a matrix in the fused LU kernels, their workspace, and how they move
// matrices of any strides into it and out of it.
//
// A team has GROUP_LANES lanes in each of a block's TEAM_WAVES waves. Rows are dealt to the lanes
// in turn, and columns to the waves. Rows have odd lengths in shared memory, so that a wave reads
// along rows and along columns without bank conflicts.

#pragma once
#include "include/group.cuh"
#include "lu/pivot.cuh"

namespace lu {

// Teams past the end repeat the last job, so that every lane reaches every shuffle. They store
// nothing.
struct Job {
  Index index;
  bool is_present;
};

template <int GROUP_LANES, int TEAM_WAVES, int LANE_ROWS, int MOST_COLUMNS, int WAVE_RHS, int BYTES>
struct RowTeam : Group<TEAM_WAVES * GROUP_LANES, GROUP_LANES> {
  static constexpr int ROWS = LANE_ROWS, COLUMNS = MOST_COLUMNS, RHS = WAVE_RHS;
  static constexpr int TEAMS = LANES / GROUP_LANES;  // in a block
  static constexpr int MOST_ROWS = GROUP_LANES * ROWS, PANEL_COLUMNS = TEAM_WAVES * RHS;

  struct Slot {
    Scalar matrix[MOST_ROWS][COLUMNS | 1];
    Scalar panel[MOST_ROWS][PANEL_COLUMNS | 1];  // of right-hand sides
    int pivots[MOST_ROWS];
  };
  // What the waves of a team tell each other. If there are several, it follows the slot.
  struct Exchange {
    Scalar multipliers[2][MOST_ROWS];
    int tags[MOST_ROWS], faults[TEAM_WAVES];
  };
  static_assert(sizeof(Slot) + (TEAM_WAVES > 1) * sizeof(Exchange) <= BYTES);

  int lane, wave;
  Slot &slot;

  // The shuffle tells the compiler that `wave` is uniform.
  DEVICE RowTeam()
      : lane(threadIdx.x % GROUP_LANES), wave(TEAM_WAVES > 1 ? shuffle(WAVE_ID, 0) : 0),
        slot(slot_of(this->index())) {}

  static DEVICE Slot &slot_of(unsigned team) {
    return RowTeam::template workspace<Slot>(BYTES, team);
  }
  DEVICE Exchange &exchange() const { return *reinterpret_cast<Exchange *>(&slot + 1); }
  DEVICE bool is_leader() const { return lane == 0 && wave == 0; }
  DEVICE int row(int r) const { return r * GROUP_LANES + lane; }
  DEVICE int worst(int fault) const { return this->max(fault, exchange().faults); }

  // For a vote that every wave casts alike. It is also a barrier.
  DEVICE bool any_team(bool vote) const { return this->sync(), any_lane(vote); }
  DEVICE void finish_loads() const { finish_copies(), this->sync(); }

  template <class Work> DEVICE void run(Index count, Work work) {
    this->each_job(count, TEAMS, [&](Index job) {
      lane = recomputed(lane), wave = TEAM_WAVES > 1 ? recomputed(wave) : 0;
      INLINED work(Job{smaller(job, count - 1), this->has_job(job, count)});
      this->sync();
    });
  }
};

// An entry of a matrix. The loops overshoot a little, and visit some that do not exist.
struct Entry {
  int i, j;
  bool exists;
};

// SPAN lanes run along each line, and the waves take the lines in turn.
template <int SPAN, bool BY_COLUMNS, class T, int PITCH, class Visit, class Team>
DEVICE void walk(const Team &team, const Batch<T> &batch, T *corner, int rows, int cols,
                 Scalar (*cells)[PITCH], Visit visit) {
  constexpr int RUN = (Team::MOST_ROWS < 8 * Team::WAVES ? 4 : 8) * Team::WAVES;
  constexpr int NEXT_LINE = BY_COLUMNS ? 1 : PITCH;
  const int lines = BY_COLUMNS ? cols : rows, length = BY_COLUMNS ? rows : cols;
  const Index between = BY_COLUMNS ? batch.column_stride : batch.row_stride;
  const Index along = BY_COLUMNS ? batch.row_stride : batch.column_stride;
  NO_UNROLL for (int e = recomputed(threadIdx.x % SPAN); e < length; e += SPAN) {
    T *element = corner + team.wave * between + e * along;
    Scalar *cell = BY_COLUMNS ? &cells[e][team.wave] : &cells[team.wave][e];
    NO_UNROLL for (int first = team.wave; first < lines; first += RUN, cell += RUN * NEXT_LINE)
      UNROLL for (int l = 0; l < RUN; l += Team::WAVES, element += Team::WAVES * between) {
        const int line = first + l;
        visit(*element, cell[l * NEXT_LINE],
              Entry{BY_COLUMNS ? e : line, BY_COLUMNS ? line : e, l < lines - first});
      }
  }
}

// Calls visit(element, cell, entry) for the block at `corner`, with lanes along its shorter stride.
template <int SPAN, class T, class Cells, class Visit, class Team>
DEVICE void each_element(const Team &team, const Batch<T> &batch, T *corner, int rows, int cols,
                         Cells &cells, Visit visit) {
  const Index down = batch.row_stride, across = batch.column_stride;
  if (larger(down, -down) < larger(across, -across))
    walk<SPAN, true>(team, batch, corner, rows, cols, cells, visit);
  else
    walk<SPAN, false>(team, batch, corner, rows, cols, cells, visit);
}

// The same for each team's whole matrix, with its slot as a further argument. Neighbouring groups
// join to serve their teams in turn, which makes for longer runs of addresses.
template <class T, class Visit, class Team>
DEVICE void each_matrix_element(const Team &team, const Batch<T> &batch, Index matrix, int rows,
                                int cols, Visit visit) {
  constexpr int JOINED = smaller(Team::ROWS > 2 ? 4 : Team::ROWS, Team::TEAMS);
  constexpr int SPAN = JOINED * Team::WIDTH;
  ROLLED(turn, 0, JOINED) {
    const auto of_served = [&](auto x) {
      return JOINED > 1 ? shuffle(x, turn * Team::WIDTH, SPAN) : x;
    };
    auto &slot = team.slot_of(team.index() / JOINED * JOINED + turn);
    T *corner = batch.data + of_served(matrix * batch.matrix_stride);
    each_element<SPAN>(team, batch, corner, rows, of_served(cols), slot.matrix,
                       [&](T &x, Scalar &cell, Entry entry) { visit(x, cell, entry, slot); });
  }
}

// Starts to copy the entries (i, j) that are `wanted`. They are there after finish_loads().
template <class Team, class Wanted = Everywhere>
DEVICE void load_matrix(const Team &team, const Batch<const Scalar> &a, Index matrix, int m, int n,
                        Wanted wanted = {}) {
  each_matrix_element(team, a, matrix, m, n, [&](const Scalar &x, Scalar &cell, Entry at, auto &) {
    start_copy(cell, x, at.exists & wanted(at.i, at.j));
  });
}

}  // namespace lu
