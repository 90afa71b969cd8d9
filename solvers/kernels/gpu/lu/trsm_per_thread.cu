// Solves N x N triangular systems, for N up to 9. A thread owns one right-hand side, in registers,
// and reads the triangle through the cache. There is no shared memory.

#include "lu/columns.cuh"

using namespace lu;

struct Arguments {
  Batch<const Scalar> a, b;
  Batch<Scalar> x;
  Status status;
  Index count, nrhs, conjugate, unit, checked;
};

KERNEL(BLOCK_THREADS) trsm_per_thread(const Arguments args) {
  each_column(args.count, args.nrhs, [&](Index matrix, Index column) {
    int fault = NO_FAULT;
    const auto entry = [&](int i, int j) {
      const Scalar value = args.a(matrix, i, j);
      fault = larger(fault, i == j ? pivot_fault(value, i) : entry_fault(value));
      return value;
    };
    Scalar x[N][1];
    load_column(args.b, matrix, column, args.conjugate, x);
    const ColumnMask scaled = scale_up_columns<1>(x);
    substitute<IS_LOWER>(entry, args.unit, x);
    unscale(x, 0, scaled);
    fill_nan_if(args.checked && fault != NO_FAULT, x);
    store_column(args.x, matrix, column, args.conjugate, x);
    if (args.checked && column == 0) args.status.report(matrix, failure_code(fault));
  });
}
