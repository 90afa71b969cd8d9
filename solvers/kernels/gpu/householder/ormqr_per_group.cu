// LAPACK's ormqr for reflectors that fit in shared memory, and any number of columns. A group takes
// one panel of one matrix c, of which a thread owns a tile (see grid.cuh).

#include "householder/reflectors.cuh"

using namespace householder;
using Grid = ThreadGrid<GRID_ROWS, GRID_COLS, TILE_ROWS, TILE_COLS, MOST_STEPS, GROUP_BYTES,
                        HAS_UNIT_STRIDE>;

struct Arguments {
  Batch<const Scalar> h, tau, c;
  Batch<Scalar> out;
  Index count, rows, cols, steps, conjugate;
};

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) ormqr_per_group(const Arguments args) {
  const int rows = args.rows, steps = args.steps;
  const Index panels = (args.cols + Grid::HELD_COLS - 1) / Grid::HELD_COLS;
  Grid::run<BLOCK_THREADS>(args.count * panels, [&](const Grid &grid) {
    const Index matrix = grid.item / panels;
    const Index first = (grid.item - matrix * panels) * Grid::HELD_COLS;
    load_reflectors(grid, window(args.h, matrix, rows, steps), window(args.tau, matrix, steps, 1),
                    args.conjugate);
    // With few columns, most waves were only there to fetch the reflectors.
    if (!any_lane(first + grid.col < args.cols)) return;
    Grid::Tile c;
    grid.load(window(args.c, matrix, rows, args.cols, first), c);
    multiply_by_q<IS_Q_ADJOINT>(grid, steps, c);
    grid.store(window(args.out, matrix, rows, args.cols, first), c);
  });
}
