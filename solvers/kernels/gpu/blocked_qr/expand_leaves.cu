// Reverses reduce_leaves: each leaf of `out` becomes its Q times its square of the stack. A group
// takes a leaf, of which a thread owns a tile. Shared memory holds the leaf's reflectors, which are
// read from the place that the result then takes.

#include "blocked_qr/leaves.cuh"
#include "householder/reflectors.cuh"

using namespace householder;
using Grid = ThreadGrid<GRID_ROWS, GRID_COLS, TILE_ROWS, TILE_COLS, MOST_STEPS, GROUP_BYTES,
                        HAS_UNIT_STRIDE>;

struct Arguments {
  Batch<const Scalar> h, tau, stack;
  Batch<Scalar> out;
  Leaves all;
};

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) expand_leaves(const Arguments args) {
  Grid::run<BLOCK_THREADS>(args.all.count * args.all.leaves, [&](const Grid &grid) {
    const Leaf leaf = Leaf::of(grid, args.all);
    leaf.copy_top(grid, args.stack, args.out);
    load_reflectors(grid, leaf.part_of(args.h), window(args.tau, grid.item, leaf.cols, 1), false);
    Grid::Tile tile;
    grid.load(leaf.square_of(args.stack), tile);
    multiply_by_q<false>(grid, leaf.cols, tile);
    store_last<IS_STAGED>(grid, leaf.part_of(args.out), tile);
  });
}
