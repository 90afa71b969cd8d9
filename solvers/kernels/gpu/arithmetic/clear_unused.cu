// Zeroes each matrix of x and y whose two cotangents are all zero. A group of THREADS threads takes
// one matrix, of any size; no shared memory. A thread stops at the first element that is not zero,
// so the usual cotangent costs one load for each thread.

#include "include/batch.cuh"
#include "include/group.cuh"

using Threads = Group<THREADS>;

struct Size {
  Index rows, columns;
};

struct Arguments {
  Batch<const Scalar> first, second, old_x, old_y;
  Batch<Scalar> x, y;  // the same memory, which is packed
  Index count;
  Size first_size, second_size;
  Index x_size, y_size;
};

DEVICE bool finds_nonzero(const Batch<const Scalar> &x, Index matrix, Size size) {
  for (Index e = Threads::thread_rank(); e < size.rows * size.columns; e += THREADS)
    if (x(matrix, e / size.columns, e % size.columns) != Scalar(0)) return true;
  return false;
}

KERNEL(256) clear_unused(const Arguments args) {
  Threads::each_job(args.count, blockDim.x / THREADS, [&](Index matrix) {
    bool is_used = matrix >= args.count || finds_nonzero(args.first, matrix, args.first_size);
    is_used = Threads::any(is_used);
    is_used = Threads::any(is_used || finds_nonzero(args.second, matrix, args.second_size));
    if (is_used) return;
    Scalar *x = &args.x(matrix), *y = &args.y(matrix);
    for (Index e = Threads::thread_rank(); e < args.x_size; e += THREADS) x[e] = 0;
    for (Index e = Threads::thread_rank(); e < args.y_size; e += THREADS) y[e] = 0;
  });
}
