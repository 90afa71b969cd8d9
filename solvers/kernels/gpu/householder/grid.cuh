// A matrix dealt out over the registers of a group of threads.
//
// The group is a GRID_ROWS x GRID_COLS grid that repeats down and across the matrix, so a thread's
// tile holds every GRID_ROWS-th row of every GRID_COLS-th column, and all threads stay busy while a
// factorisation shrinks. A column lies within one wave, so its sums need only shuffles. A group is
// either a part of a wave or a whole block. tiling.py chooses the constants.

#include "include/batch.cuh"
#include "include/group.cuh"

constexpr int GROUP_THREADS = GRID_ROWS * GRID_COLS;
constexpr int GROUP_COLS = GRID_COLS * TILE_COLS;  // of the matrix, that the tiles hold
constexpr int GROUP_LANES = smaller(GROUP_THREADS, LANES);
constexpr int WAVE_COLS = GROUP_LANES / GRID_ROWS;  // neighbouring lanes take neighbouring columns
static_assert(GROUP_THREADS <= LANES || GROUP_THREADS == BLOCK_THREADS);

// Over the threads that share a column. Each gets the very same bits.
template <class T> DEVICE T column_sum(T x) {
#pragma unroll
  for (int mask = WAVE_COLS; mask < GROUP_LANES; mask *= 2) x += shuffle_xor(x, mask);
  return x;
}
DEVICE int column_max(int x) {
#pragma unroll
  for (int mask = WAVE_COLS; mask < GROUP_LANES; mask *= 2) x = larger(x, shuffle_xor(x, mask));
  return x;
}

// The columns from `first` on of one rows x cols matrix, or as many of them as a tile holds.
template <class T> struct Window {
  T *data;
  Index row_stride, column_stride;
  int rows, cols;
};
template <class T>
DEVICE Window<T> window(const Batch<T> &batch, Index matrix, int rows, Index cols,
                        Index first = 0) {
  return {&batch(matrix, 0, first), batch.row_stride, batch.column_stride, rows,
          int(smaller(cols - first, Index(1) << 30))};
}

// One thread's view of its group.
struct Grid {
  Index item;
  bool is_present;  // a group past the last item keeps step with the others, on zeros
  int row, col;     // the thread's place in the grid
  char *shared;     // the group's GROUP_BYTES

  // Calls work(grid) for each of this group's items.
  template <class Work> static DEVICE void each(Index count, Work work) {
    constexpr int GROUPS = BLOCK_THREADS / GROUP_THREADS;
    const int group = GROUPS > 1 ? threadIdx.x / GROUP_THREADS : 0;
    const int lane = threadIdx.x % GROUP_LANES, wave = threadIdx.x % GROUP_THREADS / GROUP_LANES;
    for (Index first = Index(blockIdx.x) * GROUPS; first < count;
         first += Index(gridDim.x) * GROUPS) {
      work(Grid{first + group, first + group < count, lane / WAVE_COLS,
                wave * WAVE_COLS + lane % WAVE_COLS, shared_memory<char>() + group * GROUP_BYTES});
      sync();
    }
  }

  static DEVICE void sync() { sync_group<GROUP_THREADS>(); }

  // Where element (i, c) of the tile lies in the matrix.
  DEVICE int row_of(int i) const { return i * GRID_ROWS + row; }
  DEVICE int col_of(int c) const { return c * GRID_COLS + col; }

  // Most elements are on the same side of the diagonal in every thread, and then cost no test.
  DEVICE bool is_below_diagonal(int i, int c) const {
    const int gap = i * GRID_ROWS - c * GRID_COLS;
    return (gap >= GRID_COLS) | ((gap > 1 - GRID_ROWS) & (gap > col - row));
  }
  DEVICE bool is_on_diagonal(int i, int c) const {
    const int gap = i * GRID_ROWS - c * GRID_COLS;
    return (gap < GRID_COLS) & (gap > -GRID_ROWS) & (gap == col - row);
  }

  // The x of the thread in the same column that holds row `j` of the matrix.
  template <class T> DEVICE T from_row(T x, unsigned j) const {
    if constexpr (GRID_ROWS == 1) return x;
    else return shuffle(x, j % GRID_ROWS * WAVE_COLS + col % WAVE_COLS, GROUP_LANES);
  }

  // Calls visit(i, c, element) for each element of the tile that lies in the window.
  template <int TILE_HEIGHT, int TILE_WIDTH, class T, class Visit>
  DEVICE void each_element(const Window<T> &window, Visit visit) const {
    const Index across = HAS_UNIT_STRIDE ? 1 : window.column_stride;
    const int rows_left = opaque(is_present ? window.rows - row : 0);
    const int cols_left = opaque(window.cols - col);
    T *line = window.data + row * window.row_stride + col * across;
#pragma unroll
    for (int i = 0; i < TILE_HEIGHT; ++i, line += GRID_ROWS * window.row_stride)
#pragma unroll
      for (int c = 0; c < TILE_WIDTH; ++c)
        if ((i * GRID_ROWS < rows_left) & (c * GRID_COLS < cols_left))
          visit(i, c, line[c * GRID_COLS * across]);
  }

  // What the window leaves of the tile is zero.
  template <int COLS>
  DEVICE void load(const Window<const Scalar> &from, Scalar (&tile)[TILE_ROWS][COLS]) const {
#pragma unroll
    for (int e = 0; e < TILE_ROWS * COLS; ++e) tile[e / COLS][e % COLS] = 0;
    each_element<TILE_ROWS, COLS>(from, [&](int i, int c, const Scalar &x) { tile[i][c] = x; });
  }

  template <int COLS>
  DEVICE void store(const Window<Scalar> &to, const Scalar (&tile)[TILE_ROWS][COLS]) const {
    each_element<TILE_ROWS, COLS>(to, [&](int i, int c, Scalar &x) { x = tile[i][c]; });
  }
};
