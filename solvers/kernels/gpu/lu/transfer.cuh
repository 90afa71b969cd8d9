// How a team moves matrices of any strides between global and shared memory.

#pragma once
#include "lu/team.cuh"

namespace lu {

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
  constexpr int JOINED = smaller(Team::ROWS > 2 ? 4 : Team::ROWS, Team::TEAMS), SPAN = JOINED * Team::WIDTH;
  NO_UNROLL for (int turn = 0; turn < JOINED; ++turn) {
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
template <class Wanted, class Team>
DEVICE void load_matrix(const Team &team, const Batch<const Scalar> &a, Index matrix, int m, int n,
                        Wanted wanted) {
  each_matrix_element(team, a, matrix, m, n, [&](const Scalar &x, Scalar &cell, Entry at, auto &) {
    start_copy(cell, x, at.exists & wanted(at.i, at.j));
  });
}
template <class Team> DEVICE void load_matrix(const Team &team, const Batch<const Scalar> &a, Index matrix, int m,
                        int n) {
  load_matrix(team, a, matrix, m, n, [](int, int) { return true; });
}

}  // namespace lu
