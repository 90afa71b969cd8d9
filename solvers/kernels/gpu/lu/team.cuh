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
constexpr int MATRIX_SPAN = smaller(GROUP_LANES * (LANE_ROWS > 2 ? 4 : LANE_ROWS), LANES);
constexpr int PANEL_PITCH = PANEL_COLUMNS | 1;
constexpr int ITEM = sizeof(Scalar), SLOT_BYTES = TEAM_SLOT * ITEM;
constexpr int PANEL_START = MOST_ROWS * MATRIX_PITCH * ITEM;
constexpr int NOTES_START = PANEL_START + MOST_ROWS * PANEL_PITCH * ITEM;
constexpr int SPARE_START = NOTES_START + (MOST_ROWS + 16) * 4;

// What a team works on. Those past the end repeat the last job, so that every lane reaches every
// shuffle, and store nothing.
struct Job {
  Index index;
  bool is_real;
};

struct Team {
  int lane, wave;
  char *slot;

  DEVICE Team()
      : lane(threadIdx.x % GROUP_LANES), wave(TEAM_WAVES > 1 ? shuffle(threadIdx.x / LANES, 0) : 0),
        slot(shared_memory<char>() + place() * SLOT_BYTES) {}

  static DEVICE unsigned place() { return threadIdx.x % LANES / GROUP_LANES; }
  static DEVICE void sync() { sync_group<TEAM_WAVES * LANES>(); }
  DEVICE bool is_leader() const { return lane == 0 && wave == 0; }
  DEVICE int row(int r) const { return r * GROUP_LANES + lane; }

  // Counted in bytes, which lets the compiler keep a row's address in a register.
  template <class T> DEVICE T &at(int line, int offset) const {
    return *reinterpret_cast<T *>(slot + line + offset);
  }
  DEVICE Scalar &matrix(int i, int j) const { return at<Scalar>(i * (MATRIX_PITCH * ITEM), j * ITEM); }
  DEVICE Scalar &panel(int i, int j) const {
    return at<Scalar>(i * (PANEL_PITCH * ITEM), j * ITEM + PANEL_START);
  }
  DEVICE int &note(int i) const { return at<int>(i * 4, NOTES_START); }

  template <class Work> DEVICE void each_job(Index count, Work work) const {
    for (Index first = Index(blockIdx.x) * TEAMS; first < count; first += Index(gridDim.x) * TEAMS) {
      work(Job{smaller(first + place(), count - 1), first + place() < count});
      sync();
    }
  }

  // Calls visit(team, element, i, j, exists) for the rows x cols block at each team's `corner`, and
  // for a few elements beyond it that do not exist. SPAN lanes run along the shorter stride. Where
  // that is several groups, they serve those teams in turn, which makes for longer runs.
  template <int SPAN, class T, class Visit>
  DEVICE void each_element(const Batch<T> &batch, T *corner, int rows, int cols, Visit visit) const {
    const Index down = batch.row_stride, across = batch.column_stride;
    const bool by_columns = larger(down, -down) < larger(across, -across);
#pragma unroll 1
    for (int turn = 0; turn < SPAN / GROUP_LANES; ++turn) {
      Team served = *this;
      T *start = corner;
      int width = cols;
      if constexpr (SPAN > GROUP_LANES) {
        const int source = turn * GROUP_LANES;
        served.slot += (turn - int(place() % (SPAN / GROUP_LANES))) * SLOT_BYTES;
        start = reinterpret_cast<T *>(shuffle(reinterpret_cast<Index>(corner), source, SPAN));
        width = shuffle(cols, source, SPAN);
      }
      if (by_columns)
        walk<SPAN>(start, width, across, rows, down,
                   [&](T &x, int j, int i, bool exists) { visit(served, x, i, j, exists); });
      else
        walk<SPAN>(start, rows, down, width, across,
                   [&](T &x, int i, int j, bool exists) { visit(served, x, i, j, exists); });
    }
  }

  template <int SPAN, class T, class Visit>
  DEVICE void walk(T *corner, int lines, Index between, int length, Index along, Visit visit) const {
    constexpr int RUN = (MOST_ROWS < 8 * TEAM_WAVES ? 4 : 8) * TEAM_WAVES;
#pragma unroll 1
    for (int e = threadIdx.x % SPAN; e < length; e += SPAN) {
      T *element = corner + wave * between + e * along;
#pragma unroll 1
      for (int first = wave; first < lines; first += RUN)
#pragma unroll
        for (int line = 0; line < RUN; line += TEAM_WAVES, element += TEAM_WAVES * between)
          visit(*element, first + line, e, line < lines - first);
    }
  }

  // Starts to copy the entries (i, j) that are `wanted`. They are there after finish_loads().
  template <class Wanted>
  DEVICE void load_matrix(const Batch<const Scalar> &a, Index index, int m, int n,
                          Wanted wanted) const {
    each_element<MATRIX_SPAN>(a, &a(index), m, n,
                              [&](Team served, const Scalar &x, int i, int j, bool exists) {
                                start_copy(served.matrix(i, j), x, exists & wanted(i, j));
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
