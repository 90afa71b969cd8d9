// Forward and back substitution by a team, with the matrix in shared memory.
//
// Right-hand sides pass through the team's panel. Each wave takes Team::RHS of its columns into
// registers. Each unknown, once found, is broadcast to the other lanes.

#pragma once
#include "include/underflow.cuh"
#include "lu/team.cuh"

namespace lu {

// For each of a lane's rows, the row of shared memory that stands for it.
template <class Team> struct Rows {
  int of[Team::ROWS];

  template <class Where> DEVICE Rows(const Team &team, Where where) {
    UNROLLED(r, 0, Team::ROWS) of[r] = where(team.row(r));
  }
  DEVICE explicit Rows(const Team &team) : Rows(team, [](int i) { return i; }) {}
};

// The worst fault on this lane's part of the diagonal.
template <class Team> DEVICE int diagonal_fault(const Team &team, const Rows<Team> &rows, int n) {
  int fault = NO_FAULT;
  UNROLLED(r, 0, Team::ROWS)
    if (const int i = team.row(r); i < n)
      fault = larger(fault, pivot_fault(team.slot.matrix[rows.of[r]][i], i));
  return fault;
}

// A wave's share of the panel.
template <class Team> struct Unknowns {
  static constexpr int ROWS = Team::ROWS, RHS = Team::RHS;
  const Team &team;
  Scalar x[ROWS][RHS];
  ColumnMask scaled = 0;

  // conj(A) x = b is A conj(x) = conj(b), so the panel is conjugated in place of the matrix.
  DEVICE Unknowns(const Team &team, const Rows<Team> &from, int n, bool conjugate) : team(team) {
    UNROLLED(r, 0, ROWS) UNROLLED(c, 0, RHS) x[r][c] = conj_if(conjugate, cell(from.of[r], c));
    scale_up(n);
  }

  DEVICE void scale_up(int n) {
    UNROLLED(c, 0, RHS) {
      bool is_plain = false;
      UNROLLED(r, 0, ROWS) is_plain |= (team.row(r) < n) & !is_near_underflow(x[r][c]);
      scaled |= !Team::Lanes::any(is_plain) << c;
    }
    if (LIKELY(scaled == 0)) return;
    UNROLLED(r, 0, ROWS) UNROLLED(c, 0, RHS) x[r][c] *= scaled >> c & 1 ? SCALE_UP : Real(1);
  }

  // `in_a` has a bit for each of this lane's rows.
  DEVICE void unscale(ColumnMask in_a = 0) {
    if (LIKELY((in_a | scaled) == 0)) return;
    UNROLLED(r, 0, ROWS)
      UNROLLED(c, 0, RHS) x[r][c] = unscaled(x[r][c], in_a >> r & 1, scaled >> c & 1);
  }

  DEVICE void write(const Rows<Team> &to, bool conjugate, bool failed) const {
    sync_wave();
    UNROLLED(r, 0, ROWS)
      UNROLLED(c, 0, RHS) cell(to.of[r], c) = failed ? not_a_number() : conj_if(conjugate, x[r][c]);
  }

  DEVICE Scalar &cell(int row, int c) const {
    return team.slot.panel[row][team.wave * RHS + c];
  }

  // Solves with one triangle of the matrix, a group's worth of rows at a time. A run of steps may
  // pass the matrix's last row: going down, that only touches rows further down.
  template <bool LOWER, bool UNIT> DEVICE void substitute(const Rows<Team> &rows, int n) {
    constexpr int RUN = RHS == 1 ? 4 : 1;
    UNROLLED(step, 0, ROWS) {
      const int r = LOWER ? step : ROWS - 1 - step;
      const int count = smaller(n - r * Team::WIDTH, Team::WIDTH);
      const int diagonal = smaller(team.row(r), Team::COLUMNS - 1);
      const Divisor divisor(team.slot.matrix[rows.of[r]][diagonal]);
      NO_UNROLL for (int start = LOWER ? 0 : (count - 1) & -RUN; LOWER ? start < count : start >= 0;
           start += LOWER ? RUN : -RUN)
        UNROLLED(i, 0, RUN) {
          const int source = start + (LOWER ? i : RUN - 1 - i);
          eliminate<LOWER, UNIT>(rows, r, source, divisor, LOWER || RUN == 1 || source < count);
        }
      UNROLLED(c, 0, RHS) if (!UNIT) x[r][c] = divisor.quotient(x[r][c]);
    }
  }

  // Takes the unknowns in row r of the lane `source` out of the equations that are still open.
  template <bool LOWER, bool UNIT>
  DEVICE void eliminate(const Rows<Team> &rows, int r, int source, const Divisor &divisor,
                        bool exists) {
    const bool is_later_lane = LOWER ? team.lane > source : team.lane < source;
    Scalar known[RHS];
    UNROLLED(c, 0, RHS)
      known[c] = team.broadcast(UNIT ? x[r][c] : divisor.rough_quotient(x[r][c]), source);
    UNROLLED(s, 0, ROWS) {
      const bool is_open = exists & (s == r ? is_later_lane : LOWER == (s > r));
      const Scalar factor = -team.slot.matrix[rows.of[s]][r * Team::WIDTH + source];
      UNROLLED(c, 0, RHS) {
        const Scalar reduced = mul_add(factor, known[c], x[s][c]);
        x[s][c] = is_open ? reduced : x[s][c];
      }
    }
  }
};

// The columns of one matrix that a job solves for, a panel at a time.
template <class Team> struct Columns {
  const Team &team;
  const Batch<const Scalar> &b;
  const Batch<Scalar> &x;
  int n;
  Index matrix, first, end;  // a job that is not present has no columns

  DEVICE int width() const {
    return smaller<Index>(larger<Index>(end - first, 0), Team::PANEL_COLUMNS);
  }

  // Calls visit(element, cell, entry) for the present panel's part of b or x.
  template <class T, class Visit> DEVICE void each_cell(const Batch<T> &batch, Visit visit) const {
    if constexpr (Team::PANEL_COLUMNS == 1) {
      UNROLLED(r, 0, Team::ROWS) {
        const int i = team.row(r);
        visit(batch(matrix, i, first), team.slot.panel[i][0], Entry{i, 0, i < n && first < end});
      }
    } else {
      T *corner = &batch(matrix, 0, first);
      each_element<Team::WIDTH>(team, batch, corner, n, width(), team.slot.panel, visit);
    }
  }

  DEVICE void load() const {
    each_cell(b, [](const Scalar &from, Scalar &to, Entry at) { start_copy(to, from, at.exists); });
  }

  DEVICE void store() const {
    each_cell(x, [](Scalar &to, Scalar &from, Entry at) {
      if (at.exists) to = from;
    });
  }

  // Calls work() in each wave that has a share of a panel, then stores it and loads the next. The
  // first panel has arrived already. Every team of the block makes the same number of passes.
  template <class Work> DEVICE void each_panel(Index passes, Work work) {
    for (;;) {
      if (Team::WAVES == 1 || any_lane(team.wave * Team::RHS < width())) work();
      team.sync();
      store();
      if (--passes == 0) return;
      first += Team::PANEL_COLUMNS;
      team.sync();
      load();
      team.finish_loads();
    }
  }
};

// How the columns of a batch are split into jobs. It is the end of a kernel's arguments.
struct Split {
  Index count, n, nrhs, passes, parts;  // a matrix has `parts` jobs of `passes` panels each

  DEVICE Index jobs() const { return count * parts; }
  template <class Team>
  DEVICE Columns<Team> columns(const Team &team, Job job, const Batch<const Scalar> &b,
                               const Batch<Scalar> &x) const {
    const Index matrix = parts == 1 ? job.index : job.index / parts;
    const Index first = (job.index - matrix * parts) * passes * Team::PANEL_COLUMNS;
    return {team, b, x, int(n), matrix, first, job.is_present ? nrhs : 0};
  }
};

}  // namespace lu
