// Applies a factored panel to the rest of its matrix. A block takes a strip of columns: it
// interchanges their rows and, to the right of the panel, solves for U and updates the rows below.
// See strip.cuh for its threads and shared memory.

#include "lu/blocked/moves.cuh"
#include "lu/blocked/strip.cuh"

using namespace lu;
using Solver = StripSolver<DEPTH, ROW_LANES, THREAD_COLUMNS, BLOCK_WAVES, BY_THREAD>;

struct Arguments {
  Batch<Scalar> a;
  Batch<int> pivots, moves;
  Index count, m, n, start, depth;
  Index right_strips, strips;  // of each matrix; any others lie left of the panel
};

// Takes the pivots' rows into shared memory, and puts the rows that they displace in their place.
DEVICE void interchange(Solver &solver, const Solver::Strip &strip, const Moves &moves, int depth) {
  constexpr int STEP = Solver::THREADS / Solver::COLUMNS, SHARE = (DEPTH + STEP - 1) / STEP;
  const int first = threadIdx.x / Solver::COLUMNS, j = threadIdx.x % Solver::COLUMNS;
  Scalar displaced[SHARE];
  int destinations[SHARE];
  UNROLLED(e, 0, SHARE) {
    const int i = first + e * STEP;
    const bool exists = i < depth && j < strip.width;
    destinations[e] = exists ? moves.destination(i) : 0;
    displaced[e] = exists ? strip(i, j) : Scalar(0);
    if (exists) solver.known[i][j] = strip(moves.source(i), j);
  }
  sync_block();
  UNROLLED(e, 0, SHARE) if (destinations[e] >= depth) strip(destinations[e], j) = displaced[e];
}

// Wider elements need more registers, and so leave room for fewer blocks.
KERNEL(Solver::THREADS, sizeof(Scalar) == 4 ? 4 : 3) getrf_update(const Arguments args) {
  Solver &solver = *shared_memory<Solver>();
  const int start = args.start, depth = args.depth;
  GRID_STRIDE(job, args.count * args.strips) {
    const Index matrix = job / args.strips, number = job % args.strips;
    const bool is_right = number < args.right_strips;
    const Index column = is_right ? start + depth + number * Solver::COLUMNS
                                  : (number - args.right_strips) * Solver::COLUMNS;
    const auto strip = solver.strip(args.a, matrix, start, column, is_right ? args.n : start);
    const auto panel = Matrix<Scalar>{&args.a(matrix, start, start), args.a.row_stride, 1};

    if (is_right) solver.load_triangle(panel, depth);
    interchange(solver, strip, Moves{args.moves, matrix}, depth);
    if (is_right) solver.solve<true, true>(depth);
    strip.each(depth, [&](int i, int j) { strip(i, j) = solver.known[i][j]; });
    if (is_right) solver.subtract(panel, depth, strip, depth, args.m - start);
    sync_block();
  }
}
