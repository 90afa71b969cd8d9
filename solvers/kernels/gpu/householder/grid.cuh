// A matrix distributed over the registers of a group of threads.
//
// The group is a ROWS x COLS grid that repeats down and across the matrix. So a thread's tile holds
// every ROWS-th row of every COLS-th column, and all threads stay busy while a factorisation
// shrinks. A column lies within one wave, so its sums need only shuffles. See also tiling.py.

#pragma once
#include "include/group.cuh"

namespace householder {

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

// One thread's view of its group, which eliminates up to MOST_STEPS columns and has BYTES of shared
// memory. UNIT_STRIDE promises that each matrix has consecutive columns.
template <int ROWS_, int COLS_, int TILE_ROWS_, int TILE_COLS_, int MOST_STEPS_, int BYTES_,
          bool UNIT_STRIDE>
struct ThreadGrid : Group<ROWS_ * COLS_> {
  using Threads = Group<ROWS_ * COLS_>;
  static constexpr int ROWS = ROWS_, COLS = COLS_, TILE_ROWS = TILE_ROWS_, TILE_COLS = TILE_COLS_;
  static constexpr int MOST_STEPS = MOST_STEPS_, BYTES = BYTES_;
  static constexpr int HELD_COLS = COLS * TILE_COLS;       // of the matrix
  static constexpr int WAVE_COLS = Threads::WIDTH / ROWS;  // one for each of neighbouring lanes
  static constexpr int BANDS = (MOST_STEPS + COLS - 1) / COLS;  // tile columns that are eliminated
  using Tile = Scalar[TILE_ROWS][TILE_COLS];

  Index item;
  bool is_present;  // a group past the last item keeps step with the others, on zeros
  int row, col;     // the thread's place in the grid

  // Calls work(grid) for each of this group's items.
  template <int BLOCK_THREADS, class Work> static DEVICE void run(Index count, Work work) {
    const int lane = threadIdx.x % Threads::WIDTH, wave = Threads::thread_rank() / Threads::WIDTH;
    Threads::each_job(count, BLOCK_THREADS / Threads::SIZE, [&](Index item) {
      const int row = lane / WAVE_COLS, col = wave * WAVE_COLS + lane % WAVE_COLS;
      INLINED work(ThreadGrid{{}, item, Threads::has_job(item, count), row, col});
      Threads::sync();
    });
  }

  // Reductions over the threads that share a column.
  template <class T> static DEVICE T column_sum(T x) {
    return Threads::template over_stride<WAVE_COLS>(x, plus<T>);
  }
  static DEVICE int column_max(int x) {
    return Threads::template over_stride<WAVE_COLS>(x, larger<int>);
  }

  // Where element (i, c) of the tile lies in the matrix.
  DEVICE int row_of(int i) const { return i * ROWS + row; }
  DEVICE int col_of(int c) const { return c * COLS + col; }

  // Most elements are on the same side of the diagonal in every thread, and then cost no test.
  DEVICE bool is_below_diagonal(int i, int c) const {
    const int gap = i * ROWS - c * COLS;
    return (gap >= COLS) | ((gap > 1 - ROWS) & (gap > col - row));
  }
  DEVICE bool is_on_diagonal(int i, int c) const {
    const int gap = i * ROWS - c * COLS;
    return (gap < COLS) & (gap > -ROWS) & (gap == col - row);
  }

  // The x of the thread in the same column that holds row `j` of the matrix.
  template <class T> DEVICE T from_row(T x, unsigned j) const {
    if constexpr (ROWS == 1) return x;
    else return Threads::broadcast(x, j % ROWS * WAVE_COLS + col % WAVE_COLS);
  }

  // Calls visit(i, c, element) for each element of the tile that lies in the window.
  template <int TILE_HEIGHT = TILE_ROWS, int TILE_WIDTH = TILE_COLS, class T, class Visit>
  DEVICE void each_element(const Window<T> &window, Visit visit) const {
    const Index across = UNIT_STRIDE ? 1 : window.column_stride;
    const int rows_left = opaque(is_present ? window.rows - row : 0);
    const int cols_left = opaque(window.cols - col);
    T *line = window.data + row * window.row_stride + col * across;
    UNROLL for (int i = 0; i < TILE_HEIGHT; ++i, line += ROWS * window.row_stride)
      UNROLLED(c, 0, TILE_WIDTH)
        if ((i * ROWS < rows_left) & (c * COLS < cols_left))
          visit(i, c, line[c * COLS * across]);
  }

  // The part of the tile that lies outside the window becomes zero.
  DEVICE void load(const Window<const Scalar> &from, Tile &tile) const {
    UNROLLED(e, 0, TILE_ROWS * TILE_COLS) tile[e / TILE_COLS][e % TILE_COLS] = 0;
    each_element(from, [&](int i, int c, const Scalar &x) { tile[i][c] = x; });
  }

  DEVICE void store(const Window<Scalar> &to, const Tile &tile) const {
    each_element(to, [&](int i, int c, Scalar &x) { x = tile[i][c]; });
  }
};

// What follows loads and stores a whole tile, through shared memory where IS_STAGED. A wave of a
// tall grid spans many rows and few columns, so its own accesses to a row-major matrix would each
// use a small part of many cache lines. Instead the block, which is then one group, moves the
// matrix in order. It uses the reflectors' memory, before they are made or after their use.

// The padding puts a wave's rows on different banks.
template <class Grid> constexpr int STAGED_PITCH = Grid::HELD_COLS + Grid::WAVE_COLS;

// Calls visit(copy, element) for this thread's share of the window.
template <class Grid, class T, class Visit>
DEVICE void each_in_order(const Window<T> &window, Visit visit) {
  UNROLL_BY(4) for (unsigned e = threadIdx.x; e < window.rows * Grid::HELD_COLS; e += Grid::SIZE) {
    const int row = e / Grid::HELD_COLS, col = e % Grid::HELD_COLS;
    if (col < window.cols)
      visit(shared_memory<Scalar>()[row * STAGED_PITCH<Grid> + col],
            window.data[row * window.row_stride + col]);
  }
}

template <class Grid, class T> DEVICE Window<T> copy_of(const Window<T> &window) {
  return {shared_memory<Scalar>(), STAGED_PITCH<Grid>, 1, window.rows, window.cols};
}

template <bool IS_STAGED, class Grid, class Tile>
DEVICE void load_first(const Grid &grid, const Window<const Scalar> &from, Tile &tile) {
  if constexpr (IS_STAGED) {
    each_in_order<Grid>(from, [](Scalar &copy, const Scalar &x) { start_copy(copy, x); });
    finish_copies();
    sync_block();
    grid.load(copy_of<Grid>(from), tile);
    sync_block();
  } else {
    grid.load(from, tile);
  }
}

template <bool IS_STAGED, class Grid, class Tile>
DEVICE void store_last(const Grid &grid, const Window<Scalar> &to, const Tile &tile) {
  if constexpr (IS_STAGED) {
    sync_block();
    grid.store(copy_of<Grid>(to), tile);
    sync_block();
    each_in_order<Grid>(to, [](const Scalar &copy, Scalar &x) { x = copy; });
  } else {
    grid.store(to, tile);
  }
}

}  // namespace householder
