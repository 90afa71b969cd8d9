// Minimum-norm solutions for wide matrices of up to ORDER <= 128 rows.
//
// Blocks of the rows of a^H pass through registers, where a thread owns ROWS rows of a few columns
// (block.cuh). They are reduced into a triangle R. It and all the reflections stay in shared
// memory, which limits the length. Then R^H y = b and x = Q y. R^H is stored with its rows and
// columns reversed, so that it is upper triangular like any other.
//
// Updating an empty triangle is modified Gram-Schmidt. Applied as reflections, its Q gives a
// backward stable solution however ill-conditioned the matrix (Bjorck and Paige).

#include "least_squares/block.cuh"
#include "least_squares/scaling.cuh"
#include "least_squares/solution.cuh"

using namespace least_squares;
using Triangle = SharedTriangle<GROUP, ORDER>;
using Block = RowBlock<Triangle, DOWN, ROWS, COLUMNS>;
using SharedReflection = Block::SharedReflection;

DEVICE void load_rows(const Arguments &args, const Piece &piece, int done, Block &block) {
  block.load(int(args.m) - done, [&](int s, int thread) {
    const int j = larger(Block::column_in(s, args.n), 0);
    return Column{&args.a(piece.matrix, done + thread, j), args.a.row_stride};
  });
}

// Scaling rows apart would change the rank, so the whole matrix has one exponent.
DEVICE int largest_entry(const Arguments &args, const Piece &piece, const Triangle &t) {
  int largest = 0;
  NO_UNROLL for (int done = 0; done < int(args.m); done += Block::HEIGHT) {
    Block block;
    load_rows(args, piece, done, block);
    UNROLLED(e, 0, Block::SLOTS * ROWS)
      largest = larger(largest, magnitude(block.slots[e / ROWS][e % ROWS]));
  }
  largest = t.max(largest, t.exponent);
  if constexpr (GROUP > LANES) t.sync();
  return largest;
}

// This reduces the transpose of a, which conjugates both R and Q.
DEVICE void reduce_rows(const Arguments &args, const Piece &piece, const Triangle &t,
                        SharedReflection *reflections, Real factor) {
  const auto reversed = [&](int j, int k) -> Scalar & { return t(t.n - 1 - k, t.n - 1 - j); };
  t.clear();
  t.sync();
  NO_UNROLL for (int done = 0; done < int(args.m); done += Block::HEIGHT, reflections += t.n) {
    Block block;
    load_rows(args, piece, done, block);
    UNROLLED(s, 0, Block::SLOTS) scale(block.slots[s], factor);
    block.reduce(t.n, t.n, reversed, [&](int j) -> auto & { return reflections[j]; });
    t.sync();
  }
  t.each_index(t.n, [&](int j) { t.squares[j] = t.column_squares(j); });
}

// Brings each of the first `count` sides near 1, and adds the power of two to its exponent.
DEVICE void normalise_sides(const Arguments &args, const Triangle &t, int count) {
  t.sync();
  NO_UNROLL for (int first = 0; first < int(args.run_sides); first += Block::ACROSS) {
    const int k = first + Block::column_thread(), rows = k < count ? t.n : 0;
    const int exponent = exponent_for(largest_in<DOWN>({&t.side(0, k), t.stride}, rows));
    NO_UNROLL for (int i = Block::row_thread(); i < rows; i += DOWN)
      t.side(i, k) *= power_of_two(-exponent);
    if (rows && Block::row_thread() == 0) t.exponent[t.n + k] += exponent;
  }
  t.sync();
}

DEVICE void load_sides(const Arguments &args, const Piece &piece, const Triangle &t) {
  t.each(t.n * piece.sides, [&](int e) {
    const int i = e / piece.sides, k = e % piece.sides;
    t.side(t.n - 1 - i, k) = args.b(piece.matrix, i, piece.first_side + k);
    if (i == 0) t.exponent[t.n + k] = 0;
  });
  normalise_sides(args, t, piece.sides);
}

// Undoes the reflections on (y, 0), last first. Each block yields its own rows of x.
DEVICE void write_solution(const Arguments &args, const Piece &piece, const Triangle &t,
                           const SharedReflection *reflections, int k, bool has_failed) {
  const int thread = Block::row_thread();
  const bool is_used = k < piece.sides, keeps_row = is_used && thread == 0;
  if (!any_lane(is_used)) return;
  const int exponent = is_used ? t.exponent[t.n + k] - t.exponent[0] : 0;
  NO_UNROLL for (int block = (int(args.m) - 1) / Block::HEIGHT; block >= 0; --block) {
    Scalar x[ROWS] = {};
    NO_UNROLL for (int j = t.n - 1; j >= 0; --j) {
      Scalar tail[ROWS];
      reflections[block * t.n + j].read(thread, tail);
      const Reflection h = reflections[block * t.n + j].reflection;
      const Scalar above = keeps_row ? -conj(t.side(t.n - 1 - j, k)) : Scalar(0);
      const Scalar times = Group<DOWN>::sum(mul_add(h.lead, above, dot(tail, x))) * h.gain;
      subtract(x, tail, times);
      if (keeps_row) t.side(t.n - 1 - j, k) = conj(mul_add(-h.lead, times, above));
    }
    UNROLLED(i, 0, ROWS) {
      const int row = block * Block::HEIGHT + i * DOWN + thread;
      if (is_used && piece.is_present && row < int(args.m))
        args.x(piece.matrix, row, piece.first_side + k) =
            has_failed ? not_a_number() : shifted(conj(x[i]), exponent);
    }
  }
}

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) lstsq_wide(const Arguments given) {
  const Arguments &args = in_place(given);
  const int count = (int(args.m) + Block::HEIGHT - 1) / Block::HEIGHT * int(args.n);
  const Triangle t(args, count * sizeof(SharedReflection));
  auto *reflections = reinterpret_cast<SharedReflection *>(Triangle::group_memory(args));
  each_piece<Triangle>(args, [&](const Piece &piece) {
    t.sync();
    const int largest = largest_entry(args, piece, t), exponent = exponent_of(largest);
    t.each_index(t.n, [&](int j) { t.exponent[j] = exponent; });
    reduce_rows(args, piece, t, reflections, power_of_two(-exponent));
    load_sides(args, piece, t);
    const Outcome outcome = solve_triangle(args, piece, t, is_finite_magnitude(largest), true);
    // Dropping rows can leave y so far below b that its products with small reflectors underflow.
    const int truncated = outcome.rank < t.n ? piece.sides : 0;
    if (any_lane(outcome.rank < t.n)) normalise_sides(args, t, truncated);
    NO_UNROLL for (int first = 0; first < int(args.run_sides); first += Block::ACROSS)
      write_solution(args, piece, t, reflections, first + Block::column_thread(), outcome.code);
  });
}
