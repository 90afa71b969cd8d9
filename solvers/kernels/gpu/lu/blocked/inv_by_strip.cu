// Finds U^-1 L^-1 from large LU factors, and each matrix's failure code. A block takes a strip of
// columns. They start as those of the identity, so the forward substitution skips the rows above
// the strip's diagonal. One launch does the back substitution for one band of rows, and that of the
// last band also does all that comes before. See strip.cuh for its threads and shared memory.

#include "lu/blocked/strip.cuh"
#include "lu/place.cuh"

using namespace lu;
using Solver = StripSolver<DEPTH, ROW_LANES, THREAD_COLUMNS, BLOCK_WAVES, BY_THREAD>;

struct Arguments {
  Batch<Scalar> lu;
  Batch<const int> pivots;
  Batch<Scalar> work;
  Batch<int> places;  // for each column of the inverse, the column of `work` that holds it
  Batch<Scalar> x;
  Status status;
  Index count, n, strips, top, bottom;
};

DEVICE void start(const Arguments &args, Solver &solver, Matrix<Scalar> lu, Index matrix,
                  int first) {
  const int n = args.n;
  if (first + Solver::COLUMNS >= n) {  // The last strip has the least other work.
    const int fault = diagonal_fault(lu, n);
    if (threadIdx.x == 0) args.status.report(matrix, failure_code(fault));
  }
  const auto strip = solver.strip(args.work, matrix, 0, first, n);
  if (const int j = first + threadIdx.x; threadIdx.x < strip.width)
    args.places(matrix, j) = place_of(j, args.pivots, matrix, n);
  strip.each(n, [&](int i, int j) { strip(i, j) = Real(i == first + j); });
  sync_block();
  const auto lower_part = solver.strip(args.work, matrix, first, first, n);
  solver.substitute<true, true>(lu.from(first, first), n - first, lower_part);
}

KERNEL(Solver::THREADS, sizeof(Scalar) == 4 ? 4 : 3) inv_by_strip(const Arguments args) {
  Solver &solver = *shared_memory<Solver>();
  const int n = args.n, top = args.top, bottom = args.bottom;
  GRID_STRIDE(job, args.count * args.strips) {
    const Index matrix = job / args.strips;
    const int first = job % args.strips * Solver::COLUMNS;
    const auto lu = Matrix<Scalar>{&args.lu(matrix), args.lu.row_stride, 1};
    if (bottom == n) start(args, solver, lu, matrix, first);
    const auto band = solver.strip(args.work, matrix, top, first, n);
    solver.substitute<false, false>(lu.from(top, top), bottom - top, band);
  }
}
