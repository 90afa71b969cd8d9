// Turns the tridiagonal matrix's eigenvectors into the original's, in place, for n up to N.
//
// A wave owns a few whole columns, in registers, and applies every reflector to them. It uses no
// shared memory: the waves of a block read the same reflectors, and so find them in the cache.

#include "eigen/patch.cuh"

struct Arguments {
  Batch<Scalar> reflectors;
  Batch<Scalar> z, v;  // the same; named once, the loads' addresses would be spilled for the stores
  Index count, n;
};

template <int LENGTH = STAGE> DEVICE void reflect_all(Patch &x, Scalar *rows, int pitch, int n) {
#pragma unroll 1
  for (int s = LENGTH - STAGE + 1; s <= smaller(LENGTH, n - 1); ++s)
    x.reflect<LENGTH>(rows + s * pitch, rows[s - 1]);
  if constexpr (LENGTH < N) reflect_all<LENGTH + STAGE>(x, rows, pitch, n);
}

KERNEL(BLOCK_THREADS, BLOCKS) eigh_transform_back(const Arguments args) {
  const int groups = (args.n + WIDTH - 1) / WIDTH, waves = BLOCK_THREADS / LANES;
  for (Index task = Index(blockIdx.x) * waves + threadIdx.x / LANES; task < args.count * groups;
       task += Index(gridDim.x) * waves) {
    const Index matrix = task / groups;
    Seat seat = Seat::of_this_thread();
    seat.column += task % groups * WIDTH;
    Patch x(seat);
    x.each([](Scalar &entry) { entry = 0; });
    x.each_within(args.z, matrix, args.n, [](Scalar &entry, Scalar place) { entry = place; });
    reflect_all(x, &args.reflectors(matrix), args.reflectors.row_stride, args.n);
    x.each_within(args.v, matrix, args.n, [](Scalar entry, Scalar &place) { place = entry; });
  }
}
