// Solves tiny systems, N x N with NRHS right-hand sides. A thread owns a whole system, in
// registers. Shared memory only turns the wave's consecutive accesses into a matrix for each lane.

#include "include/tile.cuh"
#include "lu/thread.cuh"

struct Arguments {
  Batch<const Scalar> a, b;
  Batch<Scalar> x;
  Status status;
  Index count;
};

KERNEL(BLOCK_THREADS) solve_per_thread(const Arguments args) {
  Tile<Scalar, TILE_SLOT>::each(args.count, [&](auto tile) {
    Scalar a[N][N], x[N][NRHS];
    int pivots[N];
    tile.template fetch<IS_PACKED>(args.a, a);
    tile.template fetch<IS_PACKED>(args.b, x);
    tile.deal(a), tile.deal(x);
    const Lifted in_a = lift_columns<N>(a), in_b = lift_columns<NRHS>(x);
    const int fault = eliminate(a, x, pivots);
    substitute<false>([&](int i, int j) { return a[i][j]; }, false, x);
    restore(x, in_a, in_b);
    spoil_if(fault != NO_FAULT, x);
    tile.template store<IS_PACKED>(args.x, x);
    if (tile.is_present()) args.status.report(tile.matrix(), failure_code(fault));
  });
}
