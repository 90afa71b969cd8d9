// Factors each matrix that has failed again, and lets NaN and Inf go where the arithmetic takes
// them. Its code becomes the first pivot that is zero or negative, or 0: as in cuSOLVER's batched
// routine, a NaN is no failure.
//
// A block owns a matrix of any size, in global memory. There is no shared memory.

#include "passes/unchecked.cuh"

using namespace passes;

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> c;
  Batch<int> info;
  Index count, n;
};

KERNEL(256) potrf_unchecked(const Arguments args) {
  each_failed(args.info, args.count, [&](Index index) {
    const BlockMatrix c{args.c, index, args.n, args.n};
    c.each_from(0, [&](Index i, Index j) { c(i, j) = i < j ? Scalar(0) : args.a(index, i, j); });
    int code = 0;
    for (int k = 0; k < args.n; ++k) {
      const Real pivot = real(c(k, k)), root = sqrt(pivot);
      if (code == 0 && pivot <= 0) code = k + 1;
      sync_block();
      BLOCK_STRIDE(Index, i, k, args.n) c(i, k) = i == k ? Scalar(root) : c(i, k) / root;
      sync_block();
      c.each_from(k + 1, [&](Index i, Index j) {
        if (i >= j) c(i, j) = mul_add(-c(i, k), conj(c(j, k)), c(i, j));
      });
    }
    if (threadIdx.x == 0) args.info(index) = code;
  });
}
