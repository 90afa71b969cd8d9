// LAPACK's orgqr for a Q that fits in a multiprocessor's registers. A thread owns a tile of Q (see
// grid.cuh). Shared memory holds the reflectors, all read before Q may overwrite them.

#include "householder/reflectors.cuh"

using namespace householder;
using Grid = ThreadGrid<GRID_ROWS, GRID_COLS, TILE_ROWS, TILE_COLS, MOST_STEPS, GROUP_BYTES,
                        HAS_UNIT_STRIDE>;

struct Arguments {
  Batch<const Scalar> h, tau;
  Batch<Scalar> q;
  Index count, rows, cols, steps;
};

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) orgqr_per_group(const Arguments args) {
  const int rows = args.rows, steps = args.steps;
  Grid::run<BLOCK_THREADS>(args.count, [&](const Grid &grid) {
    load_reflectors(grid, window(args.h, grid.item, rows, steps),
                    window(args.tau, grid.item, steps, 1), false);
    Grid::Tile q;
    form_q(grid, steps, q);
    store_last<IS_STAGED>(grid, window(args.q, grid.item, rows, args.cols), q);
  });
}
