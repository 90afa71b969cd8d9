// Least squares for tall or square matrices of up to ORDER <= 128 columns, and any number of rows.
//
// Blocks of the rows of [a | b] pass through registers, where a thread owns ROWS rows of a few
// columns (block.cuh). They are reduced into a triangle in shared memory. Q is never kept: two
// reflections take turns in shared memory.

#include "least_squares/block.cuh"
#include "least_squares/scaling.cuh"
#include "least_squares/solution.cuh"

using namespace least_squares;
using Triangle = SharedTriangle<GROUP, ORDER>;
using Block = RowBlock<Triangle, DOWN, ROWS, COLUMNS>;
using SharedReflection = Block::SharedReflection;

// The piece waits here, as every register counts in the reduction. The planner mirrors the size.
struct Reserved {
  SharedReflection reflections[2];
  Piece piece;
};
static_assert(sizeof(Reserved) == 2 * sizeof(SharedReflection) + 32);

// Leaves each side's squared residual in `squares`, and zero for the other columns.
DEVICE void reduce_rows(const Arguments &args, Reserved &own, const Triangle &t, bool is_scaled) {
  t.clear();
  t.each(t.width, [&](int j) { t.squares[j] = 0; });
  NO_UNROLL for (int done = 0; done < int(args.part_rows); done += Block::HEIGHT) {
    const Source source(args, own.piece);
    Block block;
    block.load(source.rows - done, [&](int s, int thread) {
      return source.column(args, Block::column_in(s, t.width), done + thread);
    });
    t.sync();
    if (is_scaled) {
      UNROLLED(s, 0, Block::SLOTS)
        scale(block.slots[s], power_of_two(-t.exponent[larger(Block::column_in(s, t.width), 0)]));
    }
    block.reduce(t.width, t.n, t, [&](int j) -> auto & { return own.reflections[j & 1]; });
    UNROLLED(s, 0, Block::SLOTS) {
      if (Block::first_in(s + 1, t.width) <= t.n) continue;
      const int j = Block::column_in(s, t.width);
      if (is_scaled) scale(block.slots[s], t.restoring_factor(larger(j, 0)));
      const Real rest = Group<DOWN>::sum(sum_of_squares(block.slots[s]));
      if (j >= t.n && Block::row_thread() == 0) t.squares[j] += rest;
    }
  }
  t.sync();
}

// Completes `squares`, and puts 1 in `exponent` for a suspect column if this is the first pass.
DEVICE bool measure_columns(const Triangle &t, bool is_first) {
  bool has_suspect = false;
  t.each(t.width, [&](int j) {
    const Real squares = t.squares[j] + t.column_squares(j);
    if (j < t.n) t.squares[j] = squares;
    if (is_first) has_suspect |= t.exponent[j] = !is_moderate(squares);
  });
  t.sync();
  return t.any(has_suspect);
}

// Replaces the marks of the suspect columns by their exponents.
DEVICE Scaling choose_exponents(const Arguments &args, const Source &source, const Triangle &t) {
  Scaling own;
  NO_UNROLL for (int first = 0; first < t.width; first += Block::ACROSS) {
    const int j = first + Block::column_thread();
    const int rows = j < t.width && t.exponent[j] ? source.rows : 0;
    const int largest = largest_in<DOWN>(source.column(args, j), rows);
    t.sync();
    if (rows && Block::row_thread() == 0) t.exponent[j] = exponent_for(largest);
    own.note(largest, j < t.n);
  }
  t.sync();
  return {!t.any(!own.is_finite), t.any(own.is_scaled)};
}

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) lstsq_tall(const Arguments given) {
  const Arguments &args = in_place(given);
  Reserved &own = *reinterpret_cast<Reserved *>(Triangle::group_memory(args));
  const Triangle t(args, sizeof(Reserved));
  each_piece<Triangle>(args, [&](const Piece &piece) {
    t.sync();
    if (t.thread_rank() == 0) own.piece = piece;
    t.sync();
    Scaling scaling;
    NO_UNROLL for (bool is_first = true;; is_first = false) {
      reduce_rows(args, own, t, !is_first);
      if (!any_lane(measure_columns(t, is_first))) break;
      scaling = choose_exponents(args, Source(args, own.piece), t);
      if (!any_lane(scaling.is_scaled)) break;
    }
    finish(args, Piece(own.piece), t, scaling.is_finite);
  });
}
