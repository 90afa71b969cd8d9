// Solves with large LU factors. A block takes a strip of right-hand sides, and works on a row-major
// copy of them. strip.cuh says what a thread owns; after its solver, shared memory holds the
// pivots and the permutation that they make.

#include "lu/blocked/strip.cuh"
#include "lu/valid_pivot.cuh"

using namespace lu;
using Solver = StripSolver<DEPTH, ROW_LANES, THREAD_COLUMNS, BLOCK_WAVES, BY_THREAD>;

struct Arguments {
  Batch<const Scalar> lu;  // transposed already, if TRANSPOSED
  Batch<const int> pivots;
  Batch<const Scalar> b;
  Batch<Scalar> x, work;
  Index count, n, nrhs, strips, conjugate;
};

// Finds where each row was before the interchanges, by following it back through them. Returns
// whether any pivot is invalid. One that names no row counts as no interchange.
DEVICE bool find_origins(const Batch<const int> &given, Index matrix, int n, int *pivots,
                         int *origins) {
  bool is_invalid = false;
  for (int k = threadIdx.x; k < n; k += Solver::THREADS) {
    const unsigned pivot = given(matrix, k) - 1u;
    is_invalid |= !is_valid_pivot(pivot, k, n);
    pivots[k] = pivot < unsigned(n) ? pivot : k;
  }
  is_invalid = any_thread(is_invalid);
  for (int i = threadIdx.x; i < n; i += Solver::THREADS) {
    int row = i;
    UNROLL_BY(8) for (int k = n - 1; k >= 0; --k)
      row = row == k ? pivots[k] : row == pivots[k] ? k : row;
    origins[i] = row;
  }
  sync_block();
  return is_invalid;
}

KERNEL(Solver::THREADS) getrs_by_strip(const Arguments args) {
  Solver &solver = *shared_memory<Solver>();
  const int n = args.n;
  int *pivots = reinterpret_cast<int *>(&solver + 1), *origins = pivots + n;
  GRID_STRIDE(job, args.count * args.strips) {
    const Index matrix = job / args.strips, column = job % args.strips * Solver::COLUMNS;
    const auto strip = solver.strip(args.work, matrix, 0, column, args.nrhs);
    const bool failed = find_origins(args.pivots, matrix, n, pivots, origins);

    const bool scaled = solver.load_strip(strip, n, [&](int i, int j) {
      return conj_if(args.conjugate, args.b(matrix, TRANSPOSED ? i : origins[i], column + j));
    });
    solver.substitute<true, !TRANSPOSED>(matrix_of(args.lu, matrix), n, strip);
    solver.substitute<false, TRANSPOSED>(matrix_of(args.lu, matrix), n, strip);
    strip.each(n, [&](int i, int j) {
      args.x(matrix, TRANSPOSED ? origins[i] : i, column + j) =
          failed ? not_a_number() : conj_if(args.conjugate, unscaled(strip(i, j), false, scaled));
    });
  }
}
