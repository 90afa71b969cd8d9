// The operands of the least-squares kernels, and how their work is divided.
//
// A group takes one piece at a time: a matrix, or a part of its rows, with a run of its right-hand
// sides. Groups that share a wave take every branch together.

#pragma once
#include "include/batch.cuh"

namespace least_squares {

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

struct Column {
  const Scalar *top;
  Index stride;
};

// A piece's rows of [a | b].
struct Source {
  const Scalar *a, *b;
  int rows, sides;

  DEVICE Source(const Arguments &args, const Piece &piece)
      : a(&args.a(piece.matrix, piece.first_row(args))),
        b(&args.b(piece.matrix, piece.first_row(args), piece.first_side)),
        rows(piece.rows(args)), sides(piece.sides) {}

  // Column j, from `row` on. A place beyond either end repeats the nearest column.
  DEVICE Column column(const Arguments &args, int j, int row = 0) const {
    const bool is_side = j >= int(args.n);
    // A choice between the members themselves could move the arguments out of the registers.
    const auto either = [=](Index of_a, Index of_b) { return is_side ? of_b : of_a; };
    const int place = is_side ? smaller(j - int(args.n), sides - 1) : larger(j, 0);
    const Index across = either(args.a.column_stride, args.b.column_stride);
    const Index down = either(args.a.row_stride, args.b.row_stride);
    return {(is_side ? b : a) + place * across + row * down, down};
  }
};

template <class Threads, class Work> DEVICE void each_piece(const Arguments &args, Work work) {
  const Index pieces = args.count * args.parts * args.runs;
  Threads::each_job(pieces, blockDim.x / Threads::SIZE, [&](Index job) {
    Piece piece{smaller(job, pieces - 1), 0, 0, 0, Threads::has_job(job, pieces)};
    if (args.runs > 1)
      piece.first_side = piece.matrix % args.runs * args.run_sides, piece.matrix /= args.runs;
    piece.sides = smaller(args.run_sides, args.nrhs - piece.first_side);
    if (args.parts > 1) piece.part = piece.matrix % args.parts, piece.matrix /= args.parts;
    INLINED work(piece);
  });
}

}  // namespace least_squares
