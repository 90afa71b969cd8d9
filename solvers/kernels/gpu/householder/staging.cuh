// Loads and stores of a whole tile that go through shared memory where IS_STAGED.
//
// A wave of a tall grid spans many rows and few columns, so its own accesses to a row-major matrix
// would each use a sliver of many cache lines. Instead the block, which is then one group, moves
// the matrix in order. It borrows the reflectors' room, before they are made or after their use.

#include "householder/grid.cuh"

// The padding puts a wave's rows on different banks.
constexpr int STAGED_PITCH = GROUP_COLS + WAVE_COLS;

// Calls visit(copy, element) for this thread's share of the window.
template <class T, class Visit> DEVICE void each_in_order(const Window<T> &window, Visit visit) {
#pragma unroll 4
  for (unsigned e = threadIdx.x; e < window.rows * GROUP_COLS; e += BLOCK_THREADS) {
    const int row = e / GROUP_COLS, col = e % GROUP_COLS;
    if (col < window.cols)
      visit(shared_memory<Scalar>()[row * STAGED_PITCH + col],
            window.data[row * window.row_stride + col]);
  }
}

template <class T> DEVICE Window<T> copy_of(const Window<T> &window) {
  return {shared_memory<Scalar>(), STAGED_PITCH, 1, window.rows, window.cols};
}

DEVICE void load_first(const Grid &grid, const Window<const Scalar> &from,
                       Scalar (&tile)[TILE_ROWS][TILE_COLS]) {
  if constexpr (IS_STAGED) {
    each_in_order(from, [](Scalar &copy, const Scalar &x) { start_copy(copy, x); });
    finish_copies();
    sync_block();
    grid.load(copy_of(from), tile);
    sync_block();
  } else {
    grid.load(from, tile);
  }
}

DEVICE void store_last(const Grid &grid, const Window<Scalar> &to,
                       const Scalar (&tile)[TILE_ROWS][TILE_COLS]) {
  if constexpr (IS_STAGED) {
    sync_block();
    grid.store(copy_of(to), tile);
    sync_block();
    each_in_order(to, [](const Scalar &copy, Scalar &x) { x = copy; });
  } else {
    grid.store(to, tile);
  }
}
