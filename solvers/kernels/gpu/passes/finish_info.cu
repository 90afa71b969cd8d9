// Completes each matrix's failure code. A thread owns a matrix, or a whole wave does if IS_LONG.
// Any size; no shared memory.

#include "include/group.cuh"

constexpr int WIDTH = IS_LONG ? LANES : 1;

DEVICE bool is_positive_number(Real x) { return x > 0 && x - x == 0; }

struct Arguments {
  Batch<const Scalar> diagonal;
  Batch<const int> unconverged;
  Status status;
  Index count, length, definite;
};

KERNEL(256) finish_info(const Arguments args) {
  const int lane = threadIdx.x % WIDTH, length = args.length;
  each_index(args.count * WIDTH, [&](Index thread) {
    const Index matrix = thread / WIDTH;
    int from_end = 0;  // how far the first bad pivot lies from the end
    UNROLL_BY(16) for (Index i = lane; i < length; i += WIDTH) {
      const Scalar pivot = args.diagonal(matrix, i);
      if (args.definite ? !is_positive_number(real(pivot)) : pivot == Scalar(0))
        from_end = larger(from_end, int(length - i));
    }
    from_end = Group<WIDTH>::max(from_end);
    if (lane != 0) return;
    int code = args.status.info(matrix);
    const int first = length - from_end + 1;
    if (from_end != 0 && (code == 0 || (args.definite && first < code))) code = first;
    if (code == 0 && args.unconverged && args.unconverged(matrix)) code = NO_CONVERGENCE;
    args.status.report(matrix, code);
  });
}
