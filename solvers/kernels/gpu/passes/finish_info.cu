// Completes each matrix's failure code. A thread owns a matrix, or a whole wave does if IS_LONG.
// Any size; no shared memory.

#include "include/group.cuh"

constexpr int WIDTH = IS_LONG ? LANES : 1;

struct Arguments {
  Batch<const Scalar> diagonal;
  Batch<const int> unconverged;
  Status status;
  Index count, length;
};

KERNEL(256) finish_info(const Arguments args) {
  const int lane = threadIdx.x % WIDTH, length = args.length;
  each_index(args.count * WIDTH, [&](Index thread) {
    const Index matrix = thread / WIDTH;
    int from_end = 0;  // how far the first zero lies from the end
    UNROLL_BY(16) for (Index i = lane; i < length; i += WIDTH)
      if (args.diagonal(matrix, i) == Scalar(0)) from_end = larger(from_end, int(length - i));
    from_end = Group<WIDTH>::max(from_end);
    if (lane != 0) return;
    int code = args.status.info(matrix);
    if (code == 0 && from_end != 0) code = length - from_end + 1;
    if (code == 0 && args.unconverged && args.unconverged(matrix)) code = NO_CONVERGENCE;
    args.status.report(matrix, code);
  });
}
