// LAPACK's geqrf for matrices that fit in a multiprocessor's registers. A thread owns a tile of the
// matrix (see grid.cuh), and shared memory holds the reflectors. With IS_WIDE, the columns beyond
// the tiles pass through them afterwards.

#include "householder/factor.cuh"

using namespace householder;
using Grid = ThreadGrid<GRID_ROWS, GRID_COLS, TILE_ROWS, TILE_COLS, MOST_STEPS, GROUP_BYTES,
                        HAS_UNIT_STRIDE>;

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> h, tau;
  Index count, rows, cols;
};

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) geqrf_per_group(const Arguments args) {
  const int rows = args.rows, steps = smaller(args.rows, args.cols);
  Grid::run<BLOCK_THREADS>(args.count, [&](const Grid &grid) {
    Grid::Tile tile;
    load_first<IS_STAGED>(grid, window(args.a, grid.item, rows, args.cols), tile);
    factor_scaled(grid, steps, tile);

    pack_reflectors<true>(grid, steps, tile, args.tau);
    static_assert(!(IS_WIDE && IS_STAGED), "the reflectors are still needed");
    store_last<IS_STAGED>(grid, window(args.h, grid.item, rows, args.cols), tile);

    for (Index first = Grid::HELD_COLS; IS_WIDE && first < args.cols; first += Grid::HELD_COLS) {
      grid.load(window(args.a, grid.item, rows, args.cols, first), tile);
      multiply_by_q<true>(grid, steps, tile);
      grid.store(window(args.h, grid.item, rows, args.cols, first), tile);
    }
  });
}
