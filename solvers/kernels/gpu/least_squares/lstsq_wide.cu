// Minimum-norm solutions for wide matrices of up to ORDER <= 128 rows.
//
// Blocks of the rows of a^H pass through registers (block.cuh), and are folded into a triangle R.
// All the reflections stay in shared memory, which limits the length. Then R^H y = b and x = Q y.
// R^H is stored with its rows and columns reversed, so that it is upper triangular like any other.
//
// Folding into an empty triangle is modified Gram-Schmidt. Applied as reflections, its Q gives a
// backward stable solution however ill-conditioned the matrix (Bjorck and Paige).

#include "least_squares/block.cuh"
#include "least_squares/scaling.cuh"
#include "least_squares/solution.cuh"

DEVICE void load_rows(const Arguments &args, const Piece &piece, int done,
                      Scalar (&block)[SLOTS][ROWS]) {
  load_block(block, int(args.m) - done, [&](int s, int thread) {
    const int j = larger(column_in(s, args.n), 0);
    return Column{&args.a(piece.matrix, done + thread, j), args.a.row_stride};
  });
}

// Scaling rows apart would change the rank, so the whole matrix has one exponent.
DEVICE int largest_entry(const Arguments &args, const Piece &piece, const Triangle &t) {
  int largest = 0;
#pragma unroll 1
  for (int done = 0; done < int(args.m); done += BLOCK_ROWS) {
    Scalar block[SLOTS][ROWS];
    load_rows(args, piece, done, block);
#pragma unroll
    for (int e = 0; e < SLOTS * ROWS; ++e)
      largest = larger(largest, magnitude(block[e / ROWS][e % ROWS]));
  }
  largest = group_max<WAVE_SHARE>(largest);
  if constexpr (GROUP <= LANES) return largest;
  if (threadIdx.x % LANES == 0) t.exponent[threadIdx.x / LANES] = largest;
  sync();
  largest = max_of(GROUP / LANES, 0, [&](int wave) { return t.exponent[wave]; });
  sync();
  return largest;
}

// This folds the transpose of a, which conjugates both R and Q.
DEVICE void fold_rows(const Arguments &args, const Piece &piece, const Triangle &t, Posted *posts,
                      Real factor) {
  const auto reversed = [&](int j, int k) -> Scalar & { return t(t.n - 1 - k, t.n - 1 - j); };
  t.clear();
  sync();
#pragma unroll 1
  for (int done = 0; done < int(args.m); done += BLOCK_ROWS, posts += t.n) {
    Scalar block[SLOTS][ROWS];
    load_rows(args, piece, done, block);
#pragma unroll
    for (int s = 0; s < SLOTS; ++s) scale(block[s], factor);
    fold_block(block, t.n, t.n, reversed, [&](int j) -> Posted & { return posts[j]; });
    sync();
  }
  each_index(t.n, [&](int j) { t.squares[j] = t.column_squares(j); });
}

DEVICE void load_sides(const Arguments &args, const Piece &piece, const Triangle &t) {
  each_of_many(t.n * piece.sides, [&](int e) {
    const int i = e / piece.sides, k = e % piece.sides;
    t.side(t.n - 1 - i, k) = args.b(piece.matrix, i, piece.first_side + k);
  });
  sync();
#pragma unroll 1
  for (int first = 0; first < int(args.run_sides); first += ACROSS) {
    const int k = first + column_thread(), rows = k < piece.sides ? t.n : 0;
    const int exponent = exponent_for(largest_in<DOWN>(&t.side(0, k), t.stride, rows));
#pragma unroll 1
    for (int i = row_thread(); i < rows; i += DOWN) t.side(i, k) *= power_of_two(-exponent);
    if (rows && row_thread() == 0) t.exponent[t.n + k] = exponent;
  }
  sync();
}

// Undoes the reflections on (y, 0), last first. Each block yields its own rows of x.
DEVICE void write_solution(const Arguments &args, const Piece &piece, const Triangle &t,
                           const Posted *posts, int k, bool has_failed) {
  const int thread = row_thread();
  const bool is_used = k < piece.sides, keeps_row = is_used && thread == 0;
  if (!any_lane(is_used)) return;
  const int exponent = is_used ? t.exponent[t.n + k] - t.exponent[0] : 0;
#pragma unroll 1
  for (int block = (int(args.m) - 1) / BLOCK_ROWS; block >= 0; --block) {
    Scalar x[ROWS] = {};
#pragma unroll 1
    for (int j = t.n - 1; j >= 0; --j) {
      Scalar tail[ROWS];
      posts[block * t.n + j].read(thread, tail);
      const Reflection h = posts[block * t.n + j].reflection;
      const Scalar above = keeps_row ? -conj(t.side(t.n - 1 - j, k)) : Scalar(0);
      const Scalar times = group_sum<DOWN>(mul_add(h.lead, above, dot(tail, x))) * h.gain;
      subtract(x, tail, times);
      if (keeps_row) t.side(t.n - 1 - j, k) = conj(mul_add(-h.lead, times, above));
    }
#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
      const int row = block * BLOCK_ROWS + i * DOWN + thread;
      if (is_used && piece.is_present && row < int(args.m))
        args.x(piece.matrix, row, piece.first_side + k) =
            has_failed ? not_a_number() : shifted(conj(x[i]), exponent);
    }
  }
}

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) lstsq_wide(const Arguments given) {
  const Arguments &args = in_place(given);
  const int reflections = (int(args.m) + BLOCK_ROWS - 1) / BLOCK_ROWS * int(args.n);
  const Triangle t(args, reflections * sizeof(Posted));
  Posted *posts = reinterpret_cast<Posted *>(Triangle::group_memory(args));
  each_piece(args, [&](const Piece &piece) {
    sync();
    const int largest = largest_entry(args, piece, t), exponent = exponent_of(largest);
    each_index(t.n, [&](int j) { t.exponent[j] = exponent; });
    fold_rows(args, piece, t, posts, power_of_two(-exponent));
    load_sides(args, piece, t);
    const Outcome outcome = solve_triangle(args, piece, t, is_finite_magnitude(largest), true);
#pragma unroll 1
    for (int first = 0; first < int(args.run_sides); first += ACROSS)
      write_solution(args, piece, t, posts, first + column_thread(), outcome.code);
  });
}
