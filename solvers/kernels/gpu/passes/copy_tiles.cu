// The copy between row-major and column-major, from 32 x 32 on. A block transposes a tile in shared
// memory, four elements per thread, so that its accesses are consecutive on both sides.

#include "passes/copy.cuh"

constexpr int TILE = 32, THREADS = 256;

KERNEL(THREADS) copy_tiles(const passes::CopyArguments args) {
  const passes::Extent &extent = args.extent;
  const Index down = (extent.rows + TILE - 1) / TILE, across = (extent.columns + TILE - 1) / TILE;
  Scalar *tile = shared_memory<Scalar>();
  GRID_STRIDE(t, extent.count * down * across) {
    const Index matrix = t / (down * across);
    const Index top = t / across % down * TILE, left = t % across * TILE;
    const Index middle = left - top;  // of the diagonals that cross the tile
    const bool is_outside = middle + TILE <= args.band.first || middle - TILE >= args.band.last;
    if (is_outside && !args.clear) continue;
    const auto sweep = [&](bool rows_first, auto move) {
      UNROLL for (int start = 0; start < TILE * TILE; start += THREADS) {
        const int fast = threadIdx.x % TILE, slow = (start + threadIdx.x) / TILE;
        const int i = rows_first ? fast : slow, j = rows_first ? slow : fast;
        if (top + i < extent.rows && left + j < extent.columns)
          move(top + i, left + j, tile[i * (TILE + 1) + j]);
      }
      sync_block();
    };
    sweep(!extent.rows_first, [&](Index i, Index j, Scalar &x) { x = args.read(matrix, i, j); });
    sweep(extent.rows_first, [&](Index i, Index j, Scalar &x) { args.write(matrix, i, j, x); });
  }
}
