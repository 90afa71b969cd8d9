// Least squares for tall or square matrices of up to ORDER <= 128 columns, and any number of rows.
//
// Blocks of the rows of [a | b] pass through registers (block.cuh), and are folded into a triangle
// in shared memory. Q is never kept: two reflections take turns in shared memory.

#include "least_squares/block.cuh"
#include "least_squares/solution.cuh"

struct Column {
  const Scalar *top;
  Index stride;
};

// Column j of [a | b], given the first of each. A spare place repeats the first column.
DEVICE Column column_of(const Arguments &args, const Piece &piece, const Scalar *a, const Scalar *b,
                        int j) {
  const bool is_side = j >= int(args.n);
  const int place = is_side ? smaller(j - int(args.n), piece.sides - 1) : larger(j, 0);
  const Index across = is_side ? args.b.column_stride : args.a.column_stride;
  return {(is_side ? b : a) + place * across, is_side ? args.b.row_stride : args.a.row_stride};
}

// Returns a bit for each slot whose column is not of moderate size.
DEVICE unsigned fold_rows(const Arguments &args, const Piece &piece, const Triangle &t,
                          bool is_scaled) {
  Posted *posts = reinterpret_cast<Posted *>(Triangle::group_memory(args));
  t.clear();
  each_of_many(t.width, [&](int j) { t.squares[j] = 0; });
  const int rows = piece.rows(args);
  Real squares[SLOTS] = {};
#pragma unroll 1
  for (int done = 0; done < int(args.part_rows); done += BLOCK_ROWS) {
    const Index row = piece.first_row(args) + done;
    const Scalar *a = &args.a(piece.matrix, row), *b = &args.b(piece.matrix, row, piece.first_side);
    Scalar block[SLOTS][ROWS];
#pragma unroll
    for (int s = 0; s < SLOTS; ++s) {
      const Column column = column_of(args, piece, a, b, column_in(s, t.width));
      load_column(column.top, column.stride, rows - done, block[s]);
    }
    sync();
#pragma unroll
    for (int s = 0; s < SLOTS; ++s) {
      if (is_scaled) scale(block[s], power_of_two(-t.exponent[larger(column_in(s, t.width), 0)]));
      squares[s] += sum_of_squares(block[s]);
    }
    fold_block(block, t.width, t.n, t, [&](int j) -> Posted & { return posts[j % 2]; });
#pragma unroll
    for (int s = 0; s < SLOTS; ++s) {
      if (first_in(s + 1, t.width) <= t.n) continue;
      const int j = column_in(s, t.width);
      const Real rest = group_sum<DOWN>(sum_of_squares(block[s]));
      if (j >= t.n && row_thread() == 0) t.squares[j] += rest;
    }
  }

  unsigned suspects = 0;
#pragma unroll
  for (int s = 0; s < SLOTS; ++s) {
    const int j = column_in(s, t.width);
    const Real total = group_sum<DOWN>(squares[s]);
    if (j >= 0 && j < t.n && row_thread() == 0) t.squares[j] = total;
    suspects |= (j >= 0 && !is_moderate(total)) << s;
  }
  return suspects;
}

// Sets the exponents of the columns that have their bit in `suspects`.
DEVICE Scaling choose_exponents(const Arguments &args, const Piece &piece, const Triangle &t,
                                unsigned suspects) {
  const Index row = piece.first_row(args);
  const Scalar *a = &args.a(piece.matrix, row), *b = &args.b(piece.matrix, row, piece.first_side);
  Scaling own;
#pragma unroll 1
  for (int s = 0; s < SLOTS; ++s) {
    const int j = column_in(s, t.width), rows = suspects >> s & 1 ? piece.rows(args) : 0;
    const Column column = column_of(args, piece, a, b, j);
    const int largest = largest_in<DOWN>(column.top, column.stride, rows);
    if (rows && row_thread() == 0) t.exponent[j] = exponent_for(largest);
    own.note(largest, j < t.n);
  }
  return {!any_in_group(!own.is_finite), any_in_group(own.is_scaled)};
}

KERNEL(BLOCK, RESIDENT) lstsq_tall(const Arguments args) {
  const Triangle t(args, 2 * sizeof(Posted));
  each_piece(args, [&](const Piece &piece) {
    sync();
    each_of_many(t.width, [&](int j) { t.exponent[j] = 0; });
    Scaling scaling;
#pragma unroll 1
    for (bool is_second = false;; is_second = true) {
      const unsigned suspects = fold_rows(args, piece, t, is_second);
      sync();
      if (is_second || !any_lane(any_in_group(suspects))) break;
      scaling = choose_exponents(args, piece, t, suspects);
      sync();
      if (!any_lane(scaling.is_scaled)) break;
    }
    finish(args, piece, t, scaling.is_finite);
  });
}
