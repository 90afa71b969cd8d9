// Least squares for tall or square matrices of up to ORDER <= 128 columns, and any number of rows.
//
// Blocks of the rows of [a | b] pass through registers (block.cuh), and are folded into a triangle
// in shared memory. Q is never kept: two reflections take turns in shared memory.

#include "least_squares/block.cuh"
#include "least_squares/scaling.cuh"
#include "least_squares/solution.cuh"

// The piece waits here, as every register counts while folding. The planner mirrors the size.
struct Reserved {
  Posted posts[2];
  Piece piece;
};
static_assert(sizeof(Reserved) == 2 * sizeof(Posted) + 32);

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
    const int place = is_side ? smaller(j - int(args.n), sides - 1) : larger(j, 0);
    const Index across = is_side ? args.b.column_stride : args.a.column_stride;
    const Index down = is_side ? args.b.row_stride : args.a.row_stride;
    return {(is_side ? b : a) + place * across + row * down, down};
  }
};

// Leaves each side's squared residual in `squares`, and zero for the other columns.
DEVICE void fold_rows(const Arguments &args, Reserved &own, const Triangle &t, bool is_scaled) {
  t.clear();
  each_of_many(t.width, [&](int j) { t.squares[j] = 0; });
#pragma unroll 1
  for (int done = 0; done < int(args.part_rows); done += BLOCK_ROWS) {
    const Source source(args, own.piece);
    Scalar block[SLOTS][ROWS];
    load_block(block, source.rows - done, [&](int s, int thread) {
      return source.column(args, column_in(s, t.width), done + thread);
    });
    sync();
    if (is_scaled) {
#pragma unroll
      for (int s = 0; s < SLOTS; ++s)
        scale(block[s], power_of_two(-t.exponent[larger(column_in(s, t.width), 0)]));
    }
    fold_block(block, t.width, t.n, t, [&](int j) -> Posted & { return own.posts[j & 1]; });
#pragma unroll
    for (int s = 0; s < SLOTS; ++s) {
      if (first_in(s + 1, t.width) <= t.n) continue;
      const int j = column_in(s, t.width);
      if (is_scaled) scale(block[s], t.restoring_factor(larger(j, 0)));
      const Real rest = group_sum<DOWN>(sum_of_squares(block[s]));
      if (j >= t.n && row_thread() == 0) t.squares[j] += rest;
    }
  }
  sync();
}

// Completes `squares`, and puts 1 in `exponent` for a suspect column if this is the first pass.
DEVICE bool measure_columns(const Triangle &t, bool is_first) {
  bool has_suspect = false;
  each_of_many(t.width, [&](int j) {
    const Real squares = t.squares[j] + t.column_squares(j);
    if (j < t.n) t.squares[j] = squares;
    if (is_first) has_suspect |= t.exponent[j] = !is_moderate(squares);
  });
  sync();
  return any_in_group(has_suspect);
}

// Replaces the marks of the suspect columns by their exponents.
DEVICE Scaling choose_exponents(const Arguments &args, const Source &source, const Triangle &t) {
  Scaling own;
#pragma unroll 1
  for (int first = 0; first < t.width; first += ACROSS) {
    const int j = first + column_thread(), rows = j < t.width && t.exponent[j] ? source.rows : 0;
    const Column column = source.column(args, j);
    const int largest = largest_in<DOWN>(column.top, column.stride, rows);
    sync();
    if (rows && row_thread() == 0) t.exponent[j] = exponent_for(largest);
    own.note(largest, j < t.n);
  }
  sync();
  return {!any_in_group(!own.is_finite), any_in_group(own.is_scaled)};
}

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) lstsq_tall(const Arguments given) {
  const Arguments &args = in_place(given);
  Reserved &own = *reinterpret_cast<Reserved *>(Triangle::group_memory(args));
  const Triangle t(args, sizeof(Reserved));
  each_piece(args, [&](const Piece &piece) {
    sync();
    if (group_thread() == 0) own.piece = piece;
    sync();
    Scaling scaling;
#pragma unroll 1
    for (bool is_first = true;; is_first = false) {
      fold_rows(args, own, t, !is_first);
      if (!any_lane(measure_columns(t, is_first))) break;
      scaling = choose_exponents(args, Source(args, own.piece), t);
      if (!any_lane(scaling.is_scaled)) break;
    }
    finish(args, Piece(own.piece), t, scaling.is_finite);
  });
}
