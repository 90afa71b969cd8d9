// LAPACK's orgqr for a Q that fits in a multiprocessor's registers. A thread owns a tile of Q (see
// grid.cuh). Shared memory holds the reflectors, all read before Q may overwrite them.

#include "householder/reflectors.cuh"
#include "householder/staging.cuh"

struct Arguments {
  Batch<const Scalar> h, tau;
  Batch<Scalar> q;
  Index count, rows, cols, steps;
};

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) orgqr_per_group(const Arguments args) {
  const int rows = args.rows, steps = args.steps;
  Grid::each(args.count, [&](const Grid &grid) {
    load_reflectors(grid, window(args.h, grid.item, rows, steps),
                    window(args.tau, grid.item, steps, 1), false);
    Scalar q[TILE_ROWS][TILE_COLS];
    form_q(grid, steps, q);
    store_last(grid, window(args.q, grid.item, rows, args.cols), q);
  });
}
