// Turns the tridiagonal matrix's eigenvectors into the original's, in place, for n up to N.
//
// A wave owns a few whole columns, in registers, and applies every reflector to them. Shared memory
// holds two sets of SET reflectors: the block uses one while the next arrives.

#include "eigen/register_tile.cuh"

using namespace eigen;
using Coord = ThreadCoord<TEAM, PARTS>;
using Tile = RegisterTile<Coord, N, COLUMNS_PER_THREAD, STAGES>;
constexpr int STAGE = Tile::STAGE, BLOCK_COLUMNS = BLOCK_THREADS / LANES * Coord::COLUMNS;
static_assert(STAGE % SET == 0);

struct Arguments {
  Batch<Scalar> reflectors;
  Batch<Scalar> z, v;  // the same; named once, the loads' addresses would be spilled for the stores
  Index count, n;
};

struct alignas(16) ReflectorSet {
  Scalar reflectors[SET][N], tau[SET];
};

struct Reflectors {
  Scalar *rows;
  int pitch, n;

  // The set for the steps that follow `done` of them.
  DEVICE ReflectorSet &set(int done) const { return shared_memory<ReflectorSet>()[done / SET % 2]; }

  DEVICE void start_fetch(int done) const {
    constexpr int ROW_THREADS = BLOCK_THREADS / SET;
    const int i = threadIdx.x / ROW_THREADS, first = threadIdx.x % ROW_THREADS * PACKET;
    const int s = done + 1 + i, length = (done / STAGE + 1) * STAGE;
    if (s >= n) return;
    Scalar *from = rows + s * pitch, *to = set(done).reflectors[i];
    if (first == 0) start_copy(set(done).tau[i], rows[s - 1]);
    UNROLL_BY(2) for (int j = first; j < length; j += ROW_THREADS * PACKET) {
      if (j < s) start_copy(packet(to + j), packet(from + j));
      else packet(to + j) = {};
    }
  }

  template <int LENGTH = STAGE> DEVICE void apply(Tile &x) const {
    NO_UNROLL for (int done = LENGTH - STAGE; done < smaller(LENGTH, n - 1); done += SET) {
      finish_copies();
      sync_block();
      start_fetch(done + SET);
      ROLLED(i, 0, smaller(SET, n - 1 - done))
        x.reflect<LENGTH>(set(done).reflectors[i], set(done).tau[i]);
    }
    if constexpr (LENGTH < N) apply<LENGTH + STAGE>(x);
  }
};

KERNEL(BLOCK_THREADS, 1) eigh_transform_back(const Arguments args) {
  const int n = args.n, strips = (n + BLOCK_COLUMNS - 1) / BLOCK_COLUMNS;
  GRID_STRIDE(task, args.count * strips) {
    const Index matrix = task / strips;
    const Reflectors reflectors = {&args.reflectors(matrix), int(args.reflectors.row_stride), n};
    reflectors.start_fetch(0);
    Coord coord;
    coord.column += task % strips * BLOCK_COLUMNS + WAVE_ID * Coord::COLUMNS;
    Tile x(coord);
    x.each([](Scalar &entry) { entry = 0; });
    x.each_within(args.z, matrix, n, [](Scalar &entry, Scalar place) { entry = place; });
    reflectors.apply(x);
    x.each_within(args.v, matrix, n, [](Scalar entry, Scalar &place) { place = entry; });
    sync_block();
  }
}
