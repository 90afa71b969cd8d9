// Solves with a large triangle. A block takes a strip of right-hand sides, and works on a row-major
// copy of them. See strip.cuh for its threads and shared memory.

#include "lu/blocked/strip.cuh"

using namespace lu;
using Solver = StripSolver<DEPTH, ROW_LANES, THREAD_COLUMNS, BLOCK_WAVES, BY_THREAD>;

struct Arguments {
  Batch<const Scalar> a, b;
  Batch<Scalar> x;
  Batch<const int> info;  // may be absent
  Batch<Scalar> work;
  Index count, n, nrhs, strips, conjugate;
};

KERNEL(Solver::THREADS) trsm_by_strip(const Arguments args) {
  Solver &solver = *shared_memory<Solver>();
  const int n = args.n;
  GRID_STRIDE(job, args.count * args.strips) {
    const Index matrix = job / args.strips, column = job % args.strips * Solver::COLUMNS;
    const auto strip = solver.strip(args.work, matrix, 0, column, args.nrhs);
    const bool scaled = solver.load_strip(strip, n, [&](int i, int j) {
      return conj_if(args.conjugate, args.b(matrix, i, column + j));
    });
    solver.substitute<IS_LOWER, IS_UNIT>(matrix_of(args.a, matrix), n, strip);
    const bool failed = args.info && args.info(matrix) != 0;
    strip.each(n, [&](int i, int j) {
      args.x(matrix, i, column + j) =
          failed ? not_a_number() : conj_if(args.conjugate, unscaled(strip(i, j), false, scaled));
    });
  }
}
