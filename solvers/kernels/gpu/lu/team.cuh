// The threads that share a matrix, and their part of shared memory.
//
// A team is the same group of GROUP_LANES lanes in each of a block's TEAM_WAVES waves, so a block
// holds as many teams as a wave has groups. Rows are dealt out to a group's lanes in turn, and
// columns to the waves. A team's slot of shared memory holds the matrix, a panel of right-hand
// sides, and an integer for each row. Rows have odd lengths there, so that a wave reads along rows
// and along columns without bank conflicts.

#include "include/group.cuh"
#include "lu/pivot.cuh"

constexpr int TEAMS = LANES / GROUP_LANES;
constexpr int MOST_ROWS = GROUP_LANES * LANE_ROWS;
constexpr int MATRIX_PITCH = MOST_COLUMNS | 1;
constexpr int PANEL_COLUMNS = TEAM_WAVES * WAVE_RHS;
constexpr int PANEL_PITCH = PANEL_COLUMNS | 1;

// What a team works on. Those past the end repeat the last job, so that every lane reaches every
// shuffle, and store nothing.
struct Job {
  Index index;
  bool is_real;
};

struct Team {
  int lane, wave;
  Scalar *slot;

  DEVICE Team()
      : lane(threadIdx.x % GROUP_LANES), wave(TEAM_WAVES > 1 ? threadIdx.x / LANES : 0),
        slot(shared_memory<Scalar>() + place() * TEAM_SLOT) {}

  static DEVICE int place() { return threadIdx.x % LANES / GROUP_LANES; }
  static DEVICE void sync() { sync_group<TEAM_WAVES * LANES>(); }
  DEVICE bool is_leader() const { return lane == 0 && wave == 0; }
  DEVICE int row(int r) const { return r * GROUP_LANES + lane; }

  DEVICE Scalar &matrix(int i, int j) const { return slot[i * MATRIX_PITCH + j]; }
  DEVICE Scalar &panel(int i, int j) const { return (&matrix(MOST_ROWS, 0))[i * PANEL_PITCH + j]; }
  DEVICE int &note(int i) const { return reinterpret_cast<int *>(&panel(MOST_ROWS, 0))[i]; }

  template <class Work> DEVICE void each_job(Index count, Work work) const {
    for (Index first = Index(blockIdx.x) * TEAMS; first < count; first += Index(gridDim.x) * TEAMS) {
      work(Job{smaller(first + place(), count - 1), first + place() < count});
      sync();
    }
  }

  // Calls visit(element, i, j) for the rows x cols block that starts at `corner`, with a group's
  // lanes running along the shorter stride.
  template <int WIDEST, class T, class Visit>
  DEVICE void each_element(const Batch<T> &batch, T *corner, int rows, int cols, Visit visit) const {
    const Index down = batch.row_stride, across = batch.column_stride;
    if (WIDEST == 1 || cols == 1 || larger(down, -down) < larger(across, -across))
      walk<MOST_ROWS>(corner, cols, across, rows, down, [&](T &x, int j, int i) { visit(x, i, j); });
    else
      walk<WIDEST>(corner, rows, down, cols, across, visit);
  }

  template <int LONGEST, class T, class Visit>
  DEVICE void walk(T *corner, int lines, Index between, int length, Index along, Visit visit) const {
    T *line = corner + wave * between + lane * along;
#pragma unroll 2
    for (int l = wave; l < lines; l += TEAM_WAVES, line += TEAM_WAVES * between) {
#pragma unroll
      for (int e = 0; e < LONGEST; e += GROUP_LANES)
        if (e + lane < length) visit(line[e * along], l, e + lane);
    }
  }

  // Starts to copy the entries (i, j) that are `wanted`. They are there after finish_loads().
  template <class Wanted>
  DEVICE void load_matrix(const Batch<const Scalar> &a, Index index, int m, int n,
                          Wanted wanted) const {
    each_element<MOST_COLUMNS>(a, &a(index), m, n, [&](const Scalar &x, int i, int j) {
      if (wanted(i, j)) start_copy(matrix(i, j), x);
    });
  }
  DEVICE void load_matrix(const Batch<const Scalar> &a, Index index, int m, int n) const {
    load_matrix(a, index, m, n, [](int, int) { return true; });
  }
  static DEVICE void finish_loads() {
    finish_copies();
    sync();
  }

  // The worst of the team's faults. It uses the note after the last row's.
  DEVICE int worst(int fault) const {
    fault = group_max<GROUP_LANES>(fault);
    if constexpr (TEAM_WAVES == 1) return fault;
    if (lane == 0) note(MOST_ROWS + wave) = fault;
    sync();
    for (int w = 0; w < TEAM_WAVES; ++w) fault = larger(fault, note(MOST_ROWS + w));
    return fault;
  }
};
