// Least squares for tall or square matrices of up to ORDER <= 128 columns, and any number of rows.
//
// Blocks of the rows of [a | b] pass through registers (block.cuh), and are folded into a triangle
// in shared memory. Q is never kept: two reflections take turns in shared memory.

#include "least_squares/block.cuh"
#include "least_squares/solution.cuh"

constexpr int SLOTS = MATRIX_SLOTS + SIDE_SLOTS;

struct Column {
  const Scalar *top;
  Index stride;
};

// A slot beyond the last column repeats it.
DEVICE Column column_of(const Arguments &args, const Piece &piece, int slot, Index row) {
  const int j = column_in(slot);
  if (slot >= MATRIX_SLOTS) return {&args.b(piece.matrix, row, piece.side(j - ORDER)), args.b.row_stride};
  return {&args.a(piece.matrix, row, smaller(j, int(args.n) - 1)), args.a.row_stride};
}

DEVICE bool is_used(const Piece &piece, const Triangle &t, int slot) {
  return column_in(slot) < (slot < MATRIX_SLOTS ? t.n : ORDER + piece.sides);
}

// Returns a bit for each slot whose column is not of moderate size.
DEVICE unsigned fold_rows(const Arguments &args, const Piece &piece, const Triangle &t, bool is_scaled) {
  Posted *posts = reinterpret_cast<Posted *>(Triangle::group_memory(args));
  Real squares[SLOTS] = {}, rest[SIDE_SLOTS] = {};
  bool used[SLOTS];
#pragma unroll
  for (int s = 0; s < SLOTS; ++s) used[s] = is_used(piece, t, s);
  t.clear();
#pragma unroll 1
  for (int done = 0; done < int(args.part_rows); done += BLOCK_ROWS) {
    Scalar block[SLOTS][ROWS];
#pragma unroll
    for (int s = 0; s < SLOTS; ++s) {
      const Column column = column_of(args, piece, s, piece.first_row(args) + done);
      load_column(column.top, column.stride, piece.rows(args) - done, block[s]);
    }
    if (is_scaled) {
#pragma unroll
      for (int e = 0; e < SLOTS * ROWS; ++e)
        block[e / ROWS][e % ROWS] *= power_of_two(-t.exponent[column_in(e / ROWS)]);
    }
#pragma unroll
    for (int s = 0; s < SLOTS; ++s) squares[s] += sum_of_squares(block[s]);
    sync();
    fold_block(block, used, t.n, t, [&](int j) -> Posted & { return posts[j % 2]; });
#pragma unroll
    for (int s = 0; s < SIDE_SLOTS; ++s) rest[s] += sum_of_squares(block[MATRIX_SLOTS + s]);
  }

  unsigned suspects = 0;
#pragma unroll
  for (int s = 0; s < SLOTS; ++s) {
    const Real total = group_sum<DOWN>(squares[s]);
    const Real kept = s < MATRIX_SLOTS ? total : group_sum<DOWN>(rest[larger(s - MATRIX_SLOTS, 0)]);
    if (row_thread() == 0) (s < MATRIX_SLOTS ? t.squares : t.rest - ORDER)[column_in(s)] = kept;
    suspects |= (used[s] && !is_moderate(total)) << s;
  }
  return suspects;
}

KERNEL(BLOCK, RESIDENT) lstsq_tall(const Arguments args) {
  const Triangle t(args, 2 * sizeof(Posted));
  each_piece(args, [&](const Piece &piece) {
    sync();
    each_index<WIDTH>(WIDTH, [&](int j) { t.exponent[j] = 0; });
    bool is_finite = true, is_scaled = false;
#pragma unroll 1
    for (;;) {
      const unsigned suspects = fold_rows(args, piece, t, is_scaled);
      if (is_scaled || !any_lane(any_in_group(suspects))) break;
#pragma unroll 1
      for (int s = 0; s < SLOTS; ++s) {
        const Column column = column_of(args, piece, s, piece.first_row(args));
        const int rows = suspects >> s & 1 ? piece.rows(args) : 0;
        const int largest = group_max<DOWN>(largest_in(column.top, column.stride, row_thread(), DOWN, rows));
        if (row_thread() == 0) t.exponent[column_in(s)] = exponent_for(largest);
        is_finite &= s >= MATRIX_SLOTS || is_finite_magnitude(largest);
        is_scaled |= exponent_for(largest) != 0;
      }
      is_finite = !any_in_group(!is_finite);
      is_scaled = any_lane(any_in_group(is_scaled));
      sync();
      if (!is_scaled) break;
    }
    sync();
    finish(args, piece, t, is_finite);
  });
}
