// Finishes a blocked solve, whose elimination has carried the right-hand sides along as further
// columns. It does the back substitution, and finds each matrix's failure code. A block takes a
// strip of those columns. See strip.cuh for its threads and shared memory.

#include "lu/blocked/strip.cuh"

using namespace lu;
using Solver = StripSolver<DEPTH, ROW_LANES, THREAD_COLUMNS, BLOCK_WAVES, BY_THREAD>;

struct Arguments {
  Batch<Scalar> u, y, x;  // u and y are parts of one row-major matrix
  Batch<const int> a_scales, b_scales;  // the exponents that scale_up gave their columns
  Status status;
  Index count, n, nrhs, strips;
};

KERNEL(Solver::THREADS) solve_by_strip(const Arguments args) {
  Solver &solver = *shared_memory<Solver>();
  const int n = args.n;
  GRID_STRIDE(job, args.count * args.strips) {
    const Index matrix = job / args.strips, column = job % args.strips * Solver::COLUMNS;
    const auto strip = solver.strip(args.y, matrix, 0, column, args.nrhs);
    const auto u = Matrix<Scalar>{&args.u(matrix), args.u.row_stride, 1};
    const int fault = diagonal_fault(u, n);
    if (column == 0 && threadIdx.x == 0) args.status.report(matrix, failure_code(fault));
    solver.substitute<false, false>(u, n, strip);
    strip.each(n, [&](int i, int j) {
      const bool in_a = args.a_scales(matrix, 0, i), in_b = args.b_scales(matrix, 0, column + j);
      args.x(matrix, i, column + j) =
          fault == NO_FAULT ? unscaled(strip(i, j), in_a, in_b) : not_a_number();
    });
  }
}
