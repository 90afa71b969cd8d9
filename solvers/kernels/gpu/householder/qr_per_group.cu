// QR of matrices that fit in a multiprocessor's registers. A thread owns a tile of the matrix (see
// grid.cuh), which becomes R and is then used again for Q. Shared memory holds the reflectors.
// With IS_WIDE, the columns beyond the tiles pass through them afterwards.

#include "householder/factor.cuh"

using namespace householder;
using Grid = ThreadGrid<GRID_ROWS, GRID_COLS, TILE_ROWS, TILE_COLS, MOST_STEPS, GROUP_BYTES,
                        HAS_UNIT_STRIDE>;

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> q, r;
  Index count, rows, cols, r_rows;
};

DEVICE bool has_negative_diagonal(const Grid &grid, int steps, int j) {
  return j < steps && reflectors_of(grid).beta[j] < 0;
}

DEVICE void flip_rows(const Grid &grid, int steps, Grid::Tile &r) {
  UNROLLED(i, 0, R_TILE_ROWS<Grid>) {
    const bool flips = has_negative_diagonal(grid, steps, grid.row_of(i));
    UNROLLED(c, 0, TILE_COLS) r[i][c] = flips ? -r[i][c] : r[i][c];
  }
}

DEVICE void flip_columns(const Grid &grid, int steps, Grid::Tile &q) {
  UNROLLED(c, 0, Grid::BANDS) {
    const bool flips = has_negative_diagonal(grid, steps, grid.col_of(c));
    UNROLLED(i, 0, TILE_ROWS) q[i][c] = flips ? -q[i][c] : q[i][c];
  }
}

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) qr_per_group(const Arguments args) {
  const int rows = args.rows, r_rows = args.r_rows, steps = smaller(args.rows, args.cols);
  Grid::run<BLOCK_THREADS>(args.count, [&](const Grid &grid) {
    Grid::Tile tile;
    load_first<IS_STAGED>(grid, window(args.a, grid.item, rows, args.cols), tile);
    factor_scaled(grid, steps, tile);
    if constexpr (IS_POSITIVE) flip_rows(grid, steps, tile);
    store_r(grid, window(args.r, grid.item, r_rows, args.cols), tile);

    for (Index first = Grid::HELD_COLS; IS_WIDE && first < args.cols; first += Grid::HELD_COLS) {
      grid.load(window(args.a, grid.item, rows, args.cols, first), tile);
      multiply_by_q<true>(grid, steps, tile);
      if constexpr (IS_POSITIVE) flip_rows(grid, steps, tile);
      grid.store(window(args.r, grid.item, rows, args.cols, first), tile);
    }
    if (!args.q) return;

    form_q(grid, steps, tile);
    if constexpr (IS_POSITIVE) flip_columns(grid, steps, tile);
    store_last<IS_STAGED>(grid, window(args.q, grid.item, rows, r_rows), tile);
  });
}
