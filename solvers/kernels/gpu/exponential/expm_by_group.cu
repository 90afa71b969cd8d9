// The exponential of a matrix of which two fit in shared memory, to 128 x 128.
//
// A group owns a matrix, and a thread a tile of it, of its square and of each product. Shared
// memory holds the two factors of a product. An ORDER that is not 0 is that of every matrix.

#include "exponential/method.cuh"

using namespace exponential;
using Tile = ThreadTile<GRID_ROWS, GRID_COLUMNS, TILE_ROWS, TILE_COLUMNS>;
using Threads = Tile::Threads;

struct InSharedMemory : Factors<Tile> {
  // If not, the matrix is read again for each block of terms.
  static constexpr bool KEEPS_MATRIX = KEEPS;

  // The groups in a wave keep in step. A larger one agrees with itself.
  static DEVICE bool any(bool vote) { return Threads::SIZE < LANES ? any_lane(vote) : vote; }

  DEVICE int most(int x) const {
    x = Threads::max(x, partials());
    if (Threads::WAVES > 1) Threads::sync();
    return x;
  }
  DEVICE int largest(const Tile &x, int order) const { return most(largest_within(x, order)); }
  DEVICE int norm(Scalar *x, int order) const {
    int own = 0;
    Threads::each<N>(order, [&](int j) {
      Real sum = 0;
      UNROLL_BY(4) for (int i = 0; i < order; ++i) sum += abs1(entry(x, i, j));
      own = larger(own, magnitude(sum));
    });
    return most(own);
  }
};

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) expm_by_group(const Arguments args) {
  const int n = ORDER ? ORDER : args.n, leading = ORDER ? ORDER : args.leading;
  InSharedMemory space = {{GROUP_BYTES, n}};
  Threads::each_job(args.count, BLOCK_THREADS / Threads::SIZE, [&](Index matrix) {
    const int rows = matrix < args.count ? n : 0;
    Tile x;
    const auto load = [&](Tile &a) { a.load(args.a, matrix, rows, n); };
    const int code = scale_and_square(space, n, leading, load, x);
    x.store(args.x, matrix, rows, n);
    if (rows && Threads::thread_rank() == 0) args.status.report(matrix, code);
  });
}
