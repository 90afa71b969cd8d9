// Least squares for tall or square matrices of up to ORDER <= 128 columns, and any number of rows.
//
// Blocks of the rows of [a | b] pass through registers (block.cuh), and are folded into a triangle
// in shared memory. Q is never kept: two reflections take turns in shared memory.

#include "least_squares/block.cuh"
#include "least_squares/solution.cuh"

// Column j of [a | b], given the first of each. A spare place repeats the first column.
DEVICE Column column_of(const Arguments &args, const Piece &piece, const Scalar *a, const Scalar *b,
                        int j) {
  const bool is_side = j >= int(args.n);
  const int place = is_side ? smaller(j - int(args.n), piece.sides - 1) : larger(j, 0);
  const Index across = is_side ? args.b.column_stride : args.a.column_stride;
  return {(is_side ? b : a) + place * across, is_side ? args.b.row_stride : args.a.row_stride};
}

// `a` starts the current block, and has `rows` rows from there on.
DEVICE void prefetch_next_block(const Arguments &args, const Scalar *a, int rows) {
  const int n = args.n, next = smaller(rows - BLOCK_ROWS, BLOCK_ROWS);
  if (args.a.column_stride == 1 && args.a.row_stride == n && next > 0 && group_thread() == 0)
    prefetch_run(a + BLOCK_ROWS * n, next * n * sizeof(Scalar));
}

DEVICE void fold_rows(const Arguments &args, const Piece &piece, const Triangle &t, bool is_scaled) {
  Posted *posts = reinterpret_cast<Posted *>(Triangle::group_memory(args));
  t.clear();
  each_of_many(t.width, [&](int j) { t.squares[j] = 0; });
#pragma unroll 1
  for (int done = 0; done < int(args.part_rows); done += BLOCK_ROWS) {
    const Index row = piece.first_row(args) + done;
    const Scalar *a = &args.a(piece.matrix, row), *b = &args.b(piece.matrix, row, piece.first_side);
    Scalar block[SLOTS][ROWS];
    load_block(block, piece.rows(args) - done,
               [&](int s) { return column_of(args, piece, a, b, column_in(s, t.width)); });
    if (PREFETCH) prefetch_next_block(args, a, piece.rows(args) - done);
    sync();
    if (is_scaled) {
#pragma unroll
      for (int s = 0; s < SLOTS; ++s)
        scale(block[s], power_of_two(-t.exponent[larger(column_in(s, t.width), 0)]));
    }
    fold_block(block, t.width, t.n, t, [&](int j) -> Posted & { return posts[j & 1]; });
#pragma unroll
    for (int s = 0; s < SLOTS; ++s) {
      if (first_in(s + 1, t.width) <= t.n) continue;
      const int j = column_in(s, t.width);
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
DEVICE Scaling choose_exponents(const Arguments &args, const Piece &piece, const Triangle &t) {
  const Index row = piece.first_row(args);
  const Scalar *a = &args.a(piece.matrix, row), *b = &args.b(piece.matrix, row, piece.first_side);
  Scaling own;
#pragma unroll 1
  for (int first = 0; first < t.width; first += ACROSS) {
    const int j = first + column_thread(), rows = j < t.width && t.exponent[j] ? piece.rows(args) : 0;
    const Column column = column_of(args, piece, a, b, j);
    const int largest = largest_in<DOWN>(column.top, column.stride, rows);
    sync();
    if (rows && row_thread() == 0) t.exponent[j] = exponent_for(largest);
    own.note(largest, j < t.n);
  }
  sync();
  return {!any_in_group(!own.is_finite), any_in_group(own.is_scaled)};
}

KERNEL(BLOCK, RESIDENT) lstsq_tall(const Arguments args) {
  const Triangle t(args, 2 * sizeof(Posted));
  each_piece(args, [&](const Piece &piece) {
    Scaling scaling;
    sync();
#pragma unroll 1
    for (bool is_first = true;; is_first = false) {
      fold_rows(args, piece, t, !is_first);
      if (!any_lane(measure_columns(t, is_first))) break;
      scaling = choose_exponents(args, piece, t);
      if (!any_lane(scaling.is_scaled)) break;
    }
    finish(args, piece, t, scaling.is_finite);
  });
}
