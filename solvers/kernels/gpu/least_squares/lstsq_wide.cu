// Minimum-norm solutions for wide matrices of up to ORDER <= 128 rows.
//
// Blocks of the rows of a^H pass through registers (block.cuh), and are folded into a triangle R.
// All the reflections stay in shared memory, which limits the length. Then R^H y = b and x = Q y.
// R^H is stored with its rows and columns reversed, so that it is upper triangular like any other.
//
// Folding into an empty triangle is modified Gram-Schmidt. Applied as reflections, its Q is backward
// stable however ill-conditioned the matrix (Bjorck and Paige, 1992).

#include "least_squares/block.cuh"
#include "least_squares/solution.cuh"

// Scaling rows apart would change the rank, so the whole matrix has one exponent.
DEVICE int largest_entry(const Arguments &args, const Piece &piece, const Triangle &t) {
  int largest = 0;
#pragma unroll 1
  for (int done = 0; done < int(args.m); done += BLOCK_ROWS)
#pragma unroll
    for (int s = 0; s < MATRIX_SLOTS; ++s) {
      Scalar column[ROWS];
      const Scalar *top = &args.a(piece.matrix, done, smaller(column_in(s), t.n - 1));
      load_column(top, args.a.row_stride, int(args.m) - done, column);
#pragma unroll
      for (int i = 0; i < ROWS; ++i) largest = larger(largest, magnitude(column[i]));
    }
  largest = group_max<DOWN>(largest);
  if (row_thread() == 0) t.exponent[column_in(0)] = largest;
  sync();
  largest = max_of(ACROSS, 0, [&](int j) { return t.exponent[j]; });
  sync();
  return largest;
}

// This folds the transpose of a, which conjugates both R and Q.
DEVICE void fold_rows(const Arguments &args, const Piece &piece, const Triangle &t, Posted *posts,
                      Real scale) {
  bool used[MATRIX_SLOTS];
#pragma unroll
  for (int s = 0; s < MATRIX_SLOTS; ++s) used[s] = column_in(s) < t.n;
#pragma unroll 1
  for (int done = 0; done < int(args.m); done += BLOCK_ROWS, posts += t.n) {
    Scalar block[MATRIX_SLOTS][ROWS];
#pragma unroll
    for (int s = 0; s < MATRIX_SLOTS; ++s) {
      const Scalar *top = &args.a(piece.matrix, done, smaller(column_in(s), t.n - 1));
      load_column(top, args.a.row_stride, int(args.m) - done, block[s]);
#pragma unroll
      for (int i = 0; i < ROWS; ++i) block[s][i] *= scale;
    }
    fold_block(
        block, used, t.n, [&](int j, int k) -> Scalar & { return t(t.n - 1 - k, t.n - 1 - j); },
        [&](int j) -> Posted & { return posts[j]; });
    sync();
  }
  each_index(t.n, [&](int j) {
    Real squares = 0;
    for (int i = 0; i <= j; ++i) squares += abs_squared(t(i, j));
    t.squares[j] = squares;
  });
}

DEVICE void load_sides(const Arguments &args, const Piece &piece, const Triangle &t) {
  for (int e = group_thread(); e < t.n * piece.sides; e += GROUP) {
    const int i = e / piece.sides, k = e % piece.sides;
    t.side(t.n - 1 - i, k) = args.b(piece.matrix, i, piece.first_side + k);
  }
  sync();
#pragma unroll 1
  for (int s = 0; s < SIDE_SLOTS; ++s) {
    const int k = column_in(s), rows = k < piece.sides ? t.n : 0;
    const int largest = largest_in(&t.side(0, k), t.stride, row_thread(), DOWN, rows);
    const int exponent = exponent_for(group_max<DOWN>(largest));
    for (int i = row_thread(); i < rows; i += DOWN) t.side(i, k) *= power_of_two(-exponent);
    if (row_thread() == 0) t.exponent[ORDER + k] = exponent, t.rest[k] = 0;
  }
  sync();
}

// Undoes the reflections on (y, 0), last first. Each block yields its own rows of x.
DEVICE void write_solution(const Arguments &args, const Piece &piece, const Triangle &t,
                           const Posted *posts, int k, bool has_failed) {
  const bool is_used = k < piece.sides, keeps_row = is_used && row_thread() == 0;
  if (!any_lane(is_used)) return;
  const int exponent = t.exponent[ORDER + k] - t.exponent[0];
#pragma unroll 1
  for (int block = (int(args.m) - 1) / BLOCK_ROWS; block >= 0; --block) {
    Scalar x[ROWS] = {};
#pragma unroll 1
    for (int j = t.n - 1; j >= 0; --j) {
      Scalar tail[ROWS];
      const Reflection h = posts[block * t.n + j].read(tail);
      const Scalar above = keeps_row ? -conj(t.side(t.n - 1 - j, k)) : Scalar(0);
      const Scalar times = group_sum<DOWN>(dot(tail, x, h.lead * above)) * h.gain;
      subtract(x, tail, times);
      if (keeps_row) t.side(t.n - 1 - j, k) = conj(mul_add(-h.lead, times, above));
    }
#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
      const int row = block * BLOCK_ROWS + i * DOWN + row_thread();
      if (is_used && piece.is_present && row < int(args.m))
        args.x(piece.matrix, row, piece.first_side + k) =
            has_failed ? not_a_number() : shifted(conj(x[i]), exponent);
    }
  }
}

KERNEL(BLOCK, RESIDENT) lstsq_wide(const Arguments args) {
  const int reflections = (int(args.m) + BLOCK_ROWS - 1) / BLOCK_ROWS * int(args.n);
  const Triangle t(args, reflections * sizeof(Posted));
  Posted *posts = reinterpret_cast<Posted *>(Triangle::group_memory(args));
  each_piece(args, [&](const Piece &piece) {
    sync();
    t.clear();
    const int largest = largest_entry(args, piece, t), exponent = exponent_of(largest);
    each_index(t.n, [&](int j) { t.exponent[j] = exponent; });
    fold_rows(args, piece, t, posts, power_of_two(-exponent));
    load_sides(args, piece, t);
    const Outcome outcome = solve_triangle(args, piece, t, is_finite_magnitude(largest), true);
#pragma unroll 1
    for (int s = 0; s < SIDE_SLOTS; ++s)
      write_solution(args, piece, t, posts, column_in(s), outcome.code);
  });
}
