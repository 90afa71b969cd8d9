// LAPACK's ormqr for reflectors that fit in shared memory, and any number of columns. A group takes
// one panel of one matrix c, of which a thread owns a tile (see grid.cuh).

#include "householder/reflectors.cuh"

struct Arguments {
  Batch<const Scalar> h, tau, c;
  Batch<Scalar> out;
  Index count, rows, cols, steps, conjugate;
};

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) ormqr_per_group(const Arguments args) {
  const int rows = args.rows, steps = args.steps;
  const Index panels = (args.cols + GROUP_COLS - 1) / GROUP_COLS;
  Grid::each(args.count * panels, [&](const Grid &grid) {
    const Index matrix = grid.item / panels, first = (grid.item - matrix * panels) * GROUP_COLS;
    load_reflectors(grid, window(args.h, matrix, rows, steps), window(args.tau, matrix, steps, 1),
                    args.conjugate);
    // With few columns, most waves were only there to fetch the reflectors.
    if (!any_lane(first + grid.col < args.cols)) return;
    Scalar c[TILE_ROWS][TILE_COLS];
    grid.load(window(args.c, matrix, rows, args.cols, first), c);
    multiply_by_q<IS_Q_ADJOINT>(grid, steps, c);
    grid.store(window(args.out, matrix, rows, args.cols, first), c);
  });
}
