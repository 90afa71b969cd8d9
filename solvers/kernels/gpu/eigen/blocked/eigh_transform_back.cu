// Turns the tridiagonal matrix's eigenvectors into the original's, in place, for n up to N.
//
// A wave owns a few whole columns, in registers, and applies every reflector to them. Shared memory
// holds two groups of GROUP reflectors: the block uses one while the next arrives.

#include "eigen/patch.cuh"

constexpr int BLOCK_COLUMNS = BLOCK_THREADS / LANES * WIDTH;
static_assert(STAGE % GROUP == 0);

struct Arguments {
  Batch<Scalar> reflectors;
  Batch<Scalar> z, v;  // the same; named once, the loads' addresses would be spilled for the stores
  Index count, n;
};

struct alignas(16) Group {
  Scalar reflectors[GROUP][N], tau[GROUP];
};

struct Reflectors {
  Scalar *rows;
  int pitch, n;

  // The group of the steps that follow `done` of them.
  DEVICE Group &group(int done) const { return shared_memory<Group>()[done / GROUP % 2]; }

  DEVICE void start_fetch(int done) const {
    constexpr int THREADS_A_ROW = BLOCK_THREADS / GROUP;
    const int i = threadIdx.x / THREADS_A_ROW, first = threadIdx.x % THREADS_A_ROW * PACKET;
    const int s = done + 1 + i, length = (done / STAGE + 1) * STAGE;
    if (s >= n) return;
    Scalar *from = rows + s * pitch, *to = group(done).reflectors[i];
    if (first == 0) start_copy(group(done).tau[i], rows[s - 1]);
#pragma unroll 2
    for (int j = first; j < length; j += THREADS_A_ROW * PACKET) {
      if (j < s) start_copy(packet(to + j), packet(from + j));
      else packet(to + j) = {};
    }
  }

  template <int LENGTH = STAGE> DEVICE void apply(Patch &x) const {
#pragma unroll 1
    for (int done = LENGTH - STAGE; done < smaller(LENGTH, n - 1); done += GROUP) {
      finish_copies();
      sync_block();
      start_fetch(done + GROUP);
#pragma unroll 1
      for (int i = 0; i < smaller(GROUP, n - 1 - done); ++i)
        x.reflect<LENGTH>(group(done).reflectors[i], group(done).tau[i]);
    }
    if constexpr (LENGTH < N) apply<LENGTH + STAGE>(x);
  }
};

KERNEL(BLOCK_THREADS, 1) eigh_transform_back(const Arguments args) {
  const int n = args.n, strips = (n + BLOCK_COLUMNS - 1) / BLOCK_COLUMNS;
  for (Index task = blockIdx.x; task < args.count * strips; task += gridDim.x) {
    const Index matrix = task / strips;
    const Reflectors reflectors = {&args.reflectors(matrix), int(args.reflectors.row_stride), n};
    reflectors.start_fetch(0);
    Seat seat = Seat::of_this_thread();
    seat.column += task % strips * BLOCK_COLUMNS + threadIdx.x / LANES * WIDTH;
    Patch x(seat);
    x.each([](Scalar &entry) { entry = 0; });
    x.each_within(args.z, matrix, n, [](Scalar &entry, Scalar place) { entry = place; });
    reflectors.apply(x);
    x.each_within(args.v, matrix, n, [](Scalar entry, Scalar &place) { place = entry; });
    sync_block();
  }
}
