// LU factors of tiny matrices, N x N. A thread owns a whole matrix, in registers. Shared memory
// only turns the wave's consecutive accesses into a matrix for each lane.

#include "include/tile.cuh"
#include "lu/thread.cuh"

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> lu;
  Batch<int> pivots;
  Status status;
  Index count;
};

KERNEL(BLOCK_THREADS) getrf_per_thread(const Arguments args) {
  Tile<Scalar, TILE_SLOT>::each(args.count, [&](auto tile) {
    Scalar a[N][N], no_right_side[N][1] = {};
    int pivots[N], from_one[N][1];
    tile.template load<IS_PACKED>(args.a, a);
    const int fault = eliminate(a, no_right_side, pivots);
    spoil_if(fault == FAULT_NOT_FINITE, a);
#pragma unroll
    for (int k = 0; k < N; ++k) from_one[k][0] = pivots[k] + 1;
    tile.template store<IS_PACKED>(args.lu, a);
    tile.template store<IS_PACKED>(args.pivots, from_one);
    if (tile.is_present()) args.status.report(tile.matrix(), failure_code(fault));
  });
}
