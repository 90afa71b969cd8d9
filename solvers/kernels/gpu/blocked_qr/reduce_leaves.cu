// Factors each leaf of a tall matrix (see leaves.cuh) and puts its R in the stack. A group takes a
// leaf, of which a thread owns a tile. The reflectors go from shared memory to h, if there is one.

#include "blocked_qr/leaves.cuh"
#include "householder/factor.cuh"

using namespace householder;
using Grid = ThreadGrid<GRID_ROWS, GRID_COLS, TILE_ROWS, TILE_COLS, MOST_STEPS, GROUP_BYTES,
                        HAS_UNIT_STRIDE>;

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> h, tau, stack;
  Leaves all;
};

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) reduce_leaves(const Arguments args) {
  Grid::run<BLOCK_THREADS>(args.all.count * args.all.leaves, [&](const Grid &grid) {
    const Leaf leaf = Leaf::of(grid, args.all);
    leaf.copy_top(grid, args.a, args.stack);
    Grid::Tile tile;
    load_first<IS_STAGED>(grid, leaf.part_of(args.a), tile);
    factor(grid, leaf.cols, tile);
    store_r(grid, leaf.square_of(args.stack), tile);
    if (!args.h) return;

    pack_reflectors<false>(grid, leaf.cols, tile, args.tau);
    store_last<IS_STAGED>(grid, leaf.part_of(args.h), tile);
  });
}
