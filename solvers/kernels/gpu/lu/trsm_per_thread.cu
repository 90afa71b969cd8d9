// Solves N x N triangular systems, for N up to 9. A thread owns one right-hand side, in registers,
// and reads the triangle through the cache. There is no shared memory.

#include "lu/thread.cuh"

using namespace lu;

struct Arguments {
  Batch<const Scalar> a, b;
  Batch<Scalar> x;
  Status status;
  Index count, nrhs, conjugate, checked, unit;
};

KERNEL(BLOCK_THREADS) trsm_per_thread(const Arguments args) {
  each_column<N>(args, [&](Index matrix, Index column, Scalar (&x)[N][1]) {
    int fault = NO_FAULT;
    const auto entry = [&](int i, int j) {
      const Scalar value = args.a(matrix, i, j);
      fault = larger(fault, i == j ? pivot_fault(value, i) : entry_fault(value));
      return value;
    };
    substitute<IS_LOWER>(entry, args.unit, x);
    if (args.checked && column == 0) args.status.report(matrix, failure_code(fault));
    return args.checked && fault != NO_FAULT;
  });
}
