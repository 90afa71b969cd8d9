// Settles each matrix's failure code. A thread owns a matrix.

#include "include/scalar.cuh"
#include "passes/elements.cuh"

struct Arguments {
  Batch<const Scalar> diagonal;
  Batch<const int> unconverged;
  Status status;
  Index count, length;
};

KERNEL(256) conclude(const Arguments args) {
  each_index(args.count, [&](Index matrix) {
    int first_zero = 0;
#pragma unroll 16
    for (Index i = args.length; i > 0; --i)
      if (args.diagonal(matrix, i - 1) == Scalar(0)) first_zero = i;
    int code = args.status.info(matrix);
    if (code == 0) code = first_zero;
    if (code == 0 && args.unconverged && args.unconverged(matrix)) code = NO_CONVERGENCE;
    args.status.report(matrix, code);
  });
}
