// LAPACK's geqrf for matrices that fit in a multiprocessor's registers. A thread owns a tile of the
// matrix (see grid.cuh), and shared memory holds the reflectors. With IS_WIDE, the columns beyond
// the tiles pass through them afterwards.

#include "householder/factor.cuh"
#include "householder/staging.cuh"

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> h, tau;
  Index count, rows, cols;
};

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) geqrf_per_group(const Arguments args) {
  const int rows = args.rows, steps = smaller(args.rows, args.cols);
  Grid::each(args.count, [&](const Grid &grid) {
    Scalar tile[TILE_ROWS][TILE_COLS];
    load_first(grid, window(args.a, grid.item, rows, args.cols), tile);
    factor_lifted(grid, steps, tile);

    Reflectors &reflectors = Reflectors::of(grid);
    each_own(grid, steps, [&](auto now, int j) {
      Scalar v[TILE_ROWS];
      read_share<GRID_ROWS, now.FIRST_ROW>(reflectors.rows<now.BAND>(grid, j), v);
#pragma unroll
      for (int i = now.FIRST_ROW; i < TILE_ROWS; ++i)
        tile[i][now.BAND] = grid.is_below_diagonal(i, now.BAND) ? v[i] : tile[i][now.BAND];
      if (grid.is_present && grid.row == 0) args.tau(grid.item, j) = reflectors.tau[j];
    });
    static_assert(!(IS_WIDE && IS_STAGED), "the reflectors are still needed");
    store_last(grid, window(args.h, grid.item, rows, args.cols), tile);

    for (Index first = GROUP_COLS; IS_WIDE && first < args.cols; first += GROUP_COLS) {
      grid.load(window(args.a, grid.item, rows, args.cols, first), tile);
      multiply_by_q<true>(grid, steps, tile);
      grid.store(window(args.h, grid.item, rows, args.cols, first), tile);
    }
  });
}
