// Loads and stores of a whole tile that go through shared memory where IS_STAGED.
//
// A wave of a tall grid spans many rows and few columns, so its own accesses to a row-major matrix
// would each use a small part of many cache lines. Instead the block, which is then one group,
// moves the matrix in order. It uses the reflectors' memory, before they are made or after their
// use.

#pragma once
#include "householder/grid.cuh"

namespace householder {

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
