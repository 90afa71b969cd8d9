// Forward and back substitution by a team, with the matrix in shared memory.
//
// Right-hand sides pass through the team's panel. Each wave takes WAVE_RHS of its columns into
// registers, and each unknown, once known, goes round the group by a shuffle.

#include "include/faint.cuh"
#include "lu/transfer.cuh"

// For each of a lane's rows, the row of shared memory that stands for it.
struct Rows {
  int of[LANE_ROWS];

  template <class Where> DEVICE Rows(const Team &team, Where where) {
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r) of[r] = where(team.row(r));
  }
  DEVICE explicit Rows(const Team &team) : Rows(team, [](int i) { return i; }) {}
};

// The worst fault on this lane's part of the diagonal.
DEVICE int diagonal_fault(const Team &team, const Rows &rows, int n) {
  int fault = NO_FAULT;
#pragma unroll
  for (int r = 0; r < LANE_ROWS; ++r)
    if (const int i = team.row(r); i < n)
      fault = larger(fault, pivot_fault(team.slot.matrix[rows.of[r]][i], i));
  return fault;
}

// A wave's share of the panel.
struct Unknowns {
  const Team &team;
  Scalar x[LANE_ROWS][WAVE_RHS];
  Lifted lifted = 0;

  // conj(A) x = b is A conj(x) = conj(b), so the panel is conjugated in place of the matrix.
  DEVICE Unknowns(const Team &team, const Rows &from, int n, bool conjugate) : team(team) {
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r)
#pragma unroll
      for (int c = 0; c < WAVE_RHS; ++c) x[r][c] = conj_if(conjugate, cell(from.of[r], c));
    lift(n);
  }

  DEVICE void lift(int n) {
    const unsigned long long group = (~0ull >> (64 - GROUP_LANES)) << team.place() * GROUP_LANES;
#pragma unroll
    for (int c = 0; c < WAVE_RHS; ++c) {
      bool is_plain = false;
#pragma unroll
      for (int r = 0; r < LANE_ROWS; ++r) is_plain |= (team.row(r) < n) & !is_faint(x[r][c]);
      lifted |= ((wave_votes(is_plain) & group) == 0) << c;
    }
    if (__builtin_expect(lifted == 0, true)) return;
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r)
#pragma unroll
      for (int c = 0; c < WAVE_RHS; ++c) x[r][c] *= lifted >> c & 1 ? LIFT : Real(1);
  }

  // `in_a` has a bit for each of this lane's rows.
  DEVICE void restore(Lifted in_a = 0) {
    if (__builtin_expect((in_a | lifted) == 0, true)) return;
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r)
#pragma unroll
      for (int c = 0; c < WAVE_RHS; ++c)
        x[r][c] = restored(x[r][c], in_a >> r & 1, lifted >> c & 1);
  }

  DEVICE void write(const Rows &to, bool conjugate, bool failed) const {
    sync_wave();
#pragma unroll
    for (int r = 0; r < LANE_ROWS; ++r)
#pragma unroll
      for (int c = 0; c < WAVE_RHS; ++c)
        cell(to.of[r], c) = failed ? not_a_number() : conj_if(conjugate, x[r][c]);
  }

  DEVICE Scalar &cell(int row, int c) const {
    return team.slot.panel[row][team.wave * WAVE_RHS + c];
  }

  // Solves with one triangle of the matrix, a group's worth of rows at a time. A run of steps may
  // pass the matrix's last row: going down, that only touches rows further down.
  template <bool LOWER, bool UNIT> DEVICE void substitute(const Rows &rows, int n) {
    constexpr int RUN = WAVE_RHS == 1 ? 4 : 1;
#pragma unroll
    for (int step = 0; step < LANE_ROWS; ++step) {
      const int r = LOWER ? step : LANE_ROWS - 1 - step;
      const int count = smaller(n - r * GROUP_LANES, GROUP_LANES);
      const Divisor divisor(team.slot.matrix[rows.of[r]][smaller(team.row(r), MOST_COLUMNS - 1)]);
#pragma unroll 1
      for (int start = LOWER ? 0 : (count - 1) & -RUN; LOWER ? start < count : start >= 0;
           start += LOWER ? RUN : -RUN)
#pragma unroll
        for (int i = 0; i < RUN; ++i) {
          const int source = start + (LOWER ? i : RUN - 1 - i);
          spread<LOWER, UNIT>(rows, r, source, divisor, LOWER || RUN == 1 || source < count);
        }
#pragma unroll
      for (int c = 0; c < WAVE_RHS; ++c)
        if (!UNIT) x[r][c] = divisor.quotient(x[r][c]);
    }
  }

  // Takes the unknowns in row r of the lane `source` out of the equations that are still open.
  template <bool LOWER, bool UNIT>
  DEVICE void spread(const Rows &rows, int r, int source, const Divisor &divisor, bool exists) {
    const bool is_later_lane = LOWER ? team.lane > source : team.lane < source;
    Scalar known[WAVE_RHS];
#pragma unroll
    for (int c = 0; c < WAVE_RHS; ++c)
      known[c] = shuffle(UNIT ? x[r][c] : divisor.rough_quotient(x[r][c]), source, GROUP_LANES);
#pragma unroll
    for (int s = 0; s < LANE_ROWS; ++s) {
      const bool is_open = exists & (s == r ? is_later_lane : LOWER == (s > r));
      const Scalar factor = -team.slot.matrix[rows.of[s]][r * GROUP_LANES + source];
#pragma unroll
      for (int c = 0; c < WAVE_RHS; ++c) {
        const Scalar reduced = mul_add(factor, known[c], x[s][c]);
        x[s][c] = is_open ? reduced : x[s][c];
      }
    }
  }
};

// The columns of one matrix that a job solves for, a panel at a time.
struct Columns {
  const Team &team;
  const Batch<const Scalar> &b;
  const Batch<Scalar> &x;
  int n;
  Index matrix, first, end;  // a job that is not real has no columns

  DEVICE int width() const { return smaller<Index>(larger<Index>(end - first, 0), PANEL_COLUMNS); }

  // Calls visit(element, cell, entry) for the present panel's part of b or x.
  template <class T, class Visit> DEVICE void each_cell(const Batch<T> &batch, Visit visit) const {
    if constexpr (PANEL_COLUMNS == 1) {
#pragma unroll
      for (int r = 0; r < LANE_ROWS; ++r) {
        const int i = team.row(r);
        visit(batch(matrix, i, first), team.slot.panel[i][0], Entry{i, 0, i < n && first < end});
      }
    } else {
      T *corner = &batch(matrix, 0, first);
      each_element<GROUP_LANES>(team, batch, corner, n, width(), team.slot.panel, visit);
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
      if (TEAM_WAVES == 1 || any_lane(team.wave * WAVE_RHS < width())) work();
      team.sync();
      store();
      if (--passes == 0) return;
      first += PANEL_COLUMNS;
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
  DEVICE Columns columns(const Team &team, Job job, const Batch<const Scalar> &b,
                         const Batch<Scalar> &x) const {
    const Index matrix = parts == 1 ? job.index : job.index / parts;
    const Index first = (job.index - matrix * parts) * passes * PANEL_COLUMNS;
    return {team, b, x, int(n), matrix, first, job.is_real ? nrhs : 0};
  }
};
