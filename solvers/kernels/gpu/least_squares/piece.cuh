// The operands of the least-squares kernels, and how their work is dealt out.
//
// A group of GROUP threads takes one piece at a time: a matrix, or a part of its rows, with a
// run of its right-hand sides. Groups that share a wave take every branch together.

#include "include/batch.cuh"
#include "include/group.cuh"

struct Arguments {
  Batch<const Scalar> a, b;  // a is never wide: a wide matrix comes transposed
  Batch<Scalar> x;           // with several parts, it receives their triangles instead
  Batch<Real> residuals;
  Batch<int> rank;
  Batch<Real> singular_values;
  Status status;
  Index count, m, n, nrhs;
  Index parts, part_rows, runs, run_sides;
  Index shift;  // a and b count as 2^shift times what they hold
  Index is_stack;  // whether they are an earlier launch's, with a row of marks below them
  double rcond;  // negative to assume full rank
  Index equilibrate;
  Index group_bytes;  // of shared memory
};

struct Piece {
  Index matrix, part, first_side;
  int sides;
  // A group past the end repeats the last piece, and writes nothing. A bool would leave padding,
  // which AMD's compiler copies through scratch memory.
  int is_present;

  // What concerns the matrix alone is written by the piece that has its first right-hand side.
  DEVICE bool is_first() const { return is_present && first_side == 0; }
  // A side that the piece lacks repeats its last, which spares the loads a condition.
  DEVICE Index side(int k) const { return first_side + smaller(k, sides - 1); }
  DEVICE Index first_row(const Arguments &args) const { return part * args.part_rows; }
  DEVICE int rows(const Arguments &args) const {
    return args.parts == 1 ? args.m : smaller(args.part_rows, args.m - first_row(args));
  }
};

// Opaque, or every index that the rare paths use would sit in a register throughout.
DEVICE unsigned own_thread() { return opaque(threadIdx.x); }
DEVICE int group_thread() { return own_thread() % GROUP; }
DEVICE void sync() { sync_group<GROUP>(); }

template <class Work> DEVICE void each_piece(const Arguments &args, Work work) {
  const Index pieces = args.count * args.parts * args.runs, groups = blockDim.x / GROUP;
  for (Index first = blockIdx.x * groups; first < pieces; first += gridDim.x * groups) {
    const Index own = first + own_thread() / GROUP;
    Piece piece{smaller(own, pieces - 1), 0, 0, 0, own < pieces};
    if (args.runs > 1)
      piece.first_side = piece.matrix % args.runs * args.run_sides, piece.matrix /= args.runs;
    piece.sides = smaller(args.run_sides, args.nrhs - piece.first_side);
    if (args.parts > 1) piece.part = piece.matrix % args.parts, piece.matrix /= args.parts;
    work(piece);
  }
}

// Whether any thread of the group votes for it. Every thread gets the answer.
DEVICE bool any_in_group(bool vote) {
  if constexpr (GROUP > LANES) return any_thread(vote);
  else return wave_votes(vote) >> (threadIdx.x % LANES - group_thread()) << (64 - GROUP) != 0;
}

// Calls work(i) for each i below n <= ORDER, dealt out over the group.
template <class Work> DEVICE void each_index(int n, Work work) {
  constexpr int UNROLL = ORDER <= 2 * GROUP ? 2 : 1;
  const int thread = group_thread();
#pragma unroll UNROLL
  for (int first = 0; first < ORDER; first += GROUP)
    if (first + thread < n) work(first + thread);
}

// The same for any n.
template <class Work> DEVICE void each_of_many(int n, Work work) {
#pragma unroll 1
  for (int i = group_thread(); i < n; i += GROUP) work(i);
}

// Reductions of term(i) over i below n. Each wave covers all the terms, so there is no barrier.
constexpr int WAVE_SHARE = smaller(GROUP, LANES);

template <class Term> DEVICE auto sum_of(int n, Term term) {
  decltype(term(0)) sum = 0;
#pragma unroll 1
  for (int i = own_thread() % WAVE_SHARE; i < n; i += WAVE_SHARE) sum += term(i);
  return group_sum<WAVE_SHARE>(sum);
}

// No term may be NaN.
template <class T, class Term> DEVICE T max_of(int n, T least, Term term) {
#pragma unroll 1
  for (int i = own_thread() % WAVE_SHARE; i < n; i += WAVE_SHARE) least = larger(least, term(i));
  return group_max<WAVE_SHARE>(least);
}
