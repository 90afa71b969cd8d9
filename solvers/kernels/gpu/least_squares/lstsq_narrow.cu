// Least squares for tall or square matrices of exactly ORDER <= 8 columns, and any number of rows.
//
// A thread owns ROWS whole rows of each block, and a copy of the running triangle, in registers.
// An ordinary matrix never leaves them. Any other goes on in shared memory: one that needed
// scaling, has no proof of full rank, or is only a part.

#include "include/packet.cuh"
#include "least_squares/qr_update.cuh"
#include "least_squares/scaling.cuh"
#include "least_squares/solution.cuh"

using namespace least_squares;
using Triangle = SharedTriangle<GROUP, ORDER>;
constexpr int SIDES = COLUMNS - ORDER;

DEVICE int thread_rank() { return Triangle::thread_rank(); }

struct Reduced {
  Scalar r[ORDER][COLUMNS];  // upper part only
  Real rest[SIDES];
  Real squares[COLUMNS];  // of each column
};

// The widest load that divides a row.
constexpr int ROW_BYTES = ORDER * sizeof(Scalar);
constexpr int RUN_BYTES = smaller(ROW_BYTES & -ROW_BYTES, 16), RUN = RUN_BYTES / sizeof(Scalar);
using RowRun = AlignedArray<Scalar, RUN>;

DEVICE bool has_aligned_rows(const Batch<const Scalar> &a) {
  return (ORDER == 1 || a.column_stride == 1) && (a.matrix_stride | a.row_stride) % RUN == 0 &&
         reinterpret_cast<Index>(a.data) % RUN_BYTES == 0;
}

// Of the `rows` rows from `first` on, the thread takes every GROUP-th. The rest are zeros.
DEVICE void load_block(const Arguments &args, const Piece &piece, Index first, int rows,
                       Scalar (&block)[COLUMNS][ROWS]) {
  const Scalar *a = &args.a(piece.matrix, first + thread_rank());
  const Index step = GROUP * args.a.row_stride;
  rows -= thread_rank();
  if (has_aligned_rows(args.a)) {
    UNROLL for (int i = 0; i < ROWS; ++i, a += step)
      UNROLL for (int j = 0; j < ORDER; j += RUN) {
        const RowRun got = i * GROUP < rows ? *reinterpret_cast<const RowRun *>(a + j) : RowRun{};
        UNROLLED(e, 0, RUN) block[j + e][i] = got.at[e];
      }
  } else {
    UNROLL for (int i = 0; i < ROWS; ++i, a += step)
      UNROLLED(j, 0, ORDER)
        block[j][i] = i * GROUP < rows ? a[j * args.a.column_stride] : Scalar(0);
  }
  UNROLLED(k, 0, SIDES) {
    const Scalar *b = &args.b(piece.matrix, first + thread_rank(), piece.side(k));
    UNROLL for (int i = 0; i < ROWS; ++i, b += GROUP * args.b.row_stride)
      block[ORDER + k][i] = i * GROUP < rows ? *b : Scalar(0);
  }
}

DEVICE Reflection reflect_column(Scalar &pivot, Scalar (&tail)[ROWS]) {
  Real head = real(pivot), norm;
  const auto squares = [&] { return fma(head, head, Group<GROUP>::sum(sum_of_squares(tail))); };
  const Real plain = squares();
  Reflection h = reflect(head, plain, norm);
  if (any_lane(plain < TINY_SQUARES)) {
    const Real factor = plain < TINY_SQUARES ? TINY_SCALE : 1;
    head *= factor, scale(tail, factor);
    h = reflect(head, squares(), norm, factor > 1);
  }
  pivot = norm;
  return h;
}

DEVICE void reduce_block(Scalar (&block)[COLUMNS][ROWS], Reduced &f) {
  UNROLLED(j, 0, ORDER) {
    const Reflection h = reflect_column(f.r[j][j], block[j]);
    UNROLLED(k, j + 1, COLUMNS) {
      const Scalar overlap = Group<GROUP>::sum(dot(block[j], block[k]));
      const Scalar times = mul_add(h.lead, f.r[j][k], overlap) * h.gain;
      f.r[j][k] = mul_add(h.lead, times, -f.r[j][k]);
      subtract(block[k], block[j], times);
    }
  }
}

DEVICE Reduced reduce_rows(const Arguments &args, const Piece &piece, bool is_scaled) {
  Reduced f = {};
  NO_UNROLL for (int done = 0; done < int(args.part_rows); done += GROUP * ROWS) {
    Scalar block[COLUMNS][ROWS];
    load_block(args, piece, piece.first_row(args) + done, piece.rows(args) - done, block);
    if (is_scaled) {
      UNROLLED(j, 0, COLUMNS) scale(block[j], power_of_two(-Triangle(args).exponent[j]));
    }
    reduce_block(block, f);
    UNROLLED(j, ORDER, COLUMNS) {
      if (is_scaled) scale(block[j], Triangle(args).restoring_factor(j));
      f.rest[j - ORDER] += sum_of_squares(block[j]);
    }
  }
  UNROLLED(j, 0, COLUMNS) {
    if (j >= ORDER) f.squares[j] = f.rest[j - ORDER] = Group<GROUP>::sum(f.rest[j - ORDER]);
    UNROLL for (int i = 0; i <= smaller(j, ORDER - 1); ++i) f.squares[j] += abs_squared(f.r[i][j]);
  }
  return f;
}

// Sets every exponent: 0, but for the columns that have their bit in `suspects`.
DEVICE Scaling choose_exponents(const Arguments &args, const Piece &piece, const Triangle &t,
                                unsigned suspects) {
  Scaling scaling;
  t.sync();
  ROLLED(j, 0, COLUMNS) {
    const int rows = suspects >> j & 1 ? piece.rows(args) : 0;
    const int largest = largest_in<GROUP>(Source(args, piece).column(args, j), rows);
    if (thread_rank() == 0) t.exponent[j] = exponent_for(largest);
    scaling.note(largest, j < ORDER);
  }
  t.sync();
  return scaling;
}

// The test of full_rank.cuh, for unscaled columns.
DEVICE bool is_full_rank(const Arguments &args, const Reduced &f, const Real (&inverse)[ORDER]) {
  Real plain = 0, equilibrated = 0, frobenius = 0;
  UNROLLED(i, 0, ORDER) {
    Scalar y[ORDER];
    Real squares = inverse[i] * inverse[i];
    UNROLLED(k, i + 1, ORDER) {
      y[k] = inverse[i] * f.r[i][k];
      UNROLLED(l, i + 1, k) y[k] = mul_add(y[l], f.r[l][k], y[k]);
      y[k] *= -inverse[k];
      squares += abs_squared(y[k]);
    }
    plain += squares, equilibrated += squares * f.squares[i], frobenius += f.squares[i];
  }
  // Under gels this passes whatever is finite, and so leaves only zero pivots to be looked for.
  const Real rcond = larger(Real(args.rcond), Real(0));
  const Real bound = args.equilibrate ? ORDER * equilibrated : frobenius * plain;
  return bound * rcond * rcond < RANK_MARGIN;
}

DEVICE void solve_in_registers(const Arguments &args, const Piece &piece, Reduced &f,
                               const Real (&inverse)[ORDER]) {
  UNROLLED(k, 0, SIDES) {
    if (k >= piece.sides) break;
    UNROLL for (int j = ORDER - 1; j >= 0; --j) {
      const Scalar x = f.r[j][ORDER + k] * inverse[j];
      UNROLLED(i, 0, j) f.r[i][ORDER + k] = mul_add(-x, f.r[i][j], f.r[i][ORDER + k]);
      args.x(piece.matrix, j, piece.first_side + k) = x;
    }
    if (args.residuals) args.residuals(piece.matrix, piece.first_side + k) = f.rest[k];
  }
  if (!piece.is_first()) return;
  if (args.rank) args.rank(piece.matrix) = ORDER;
  args.status.report(piece.matrix, 0);
}

DEVICE void store_triangle(const Reduced &f, const Triangle &t, bool has_exponents) {
  UNROLLED(j, 0, COLUMNS) {
    UNROLLED(i, 0, ORDER) t(i, j) = i <= j ? f.r[i][j] : Scalar(0);
    t.squares[j] = j < ORDER ? f.squares[j] : f.rest[j - ORDER];
    if (!has_exponents) t.exponent[j] = 0;
  }
}

// Restates what the planner guarantees, as constants. Indexing would otherwise be half of the work.
DEVICE Arguments specialised(Arguments args) {
  args.n = ORDER, args.run_sides = SIDES;
  if (SIDES == 1 || IS_PACKED) args.runs = 1, args.nrhs = SIDES;
  if (IS_ONE_BLOCK) args.part_rows = GROUP * ROWS;
  if (IS_PACKED) {
    args.parts = 1, args.shift = args.is_stack = 0;
    args.a.row_stride = ORDER, args.b.row_stride = args.x.row_stride = SIDES;
    args.a.column_stride = args.b.column_stride = args.x.column_stride = 1;
    args.x.matrix_stride = ORDER * SIDES;
  }
  return args;
}

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) lstsq_narrow(const Arguments given) {
  const Arguments args = specialised(given);
  each_piece<Triangle>(args, [&](Piece piece) {
    Reduced f;
    Scaling scaling;
    bool has_exponents = false;
    NO_UNROLL for (;;) {
      f = reduce_rows(args, piece, has_exponents);
      unsigned suspects = 0;
      UNROLLED(j, 0, COLUMNS) suspects |= !is_moderate(f.squares[j]) << j;
      if (has_exponents || !any_lane(suspects)) break;
      scaling = choose_exponents(args, piece, Triangle(args), suspects);
      has_exponents = true;
      if (!any_lane(scaling.is_scaled)) break;
    }

    Real inverse[ORDER];
    UNROLLED(j, 0, ORDER) inverse[j] = reciprocal(real(f.r[j][j]));
    const bool is_ordinary = args.parts == 1 && args.shift == 0 && !args.singular_values &&
                             !scaling.is_scaled && is_full_rank(args, f, inverse);
    if (is_ordinary && piece.is_present && thread_rank() == 0)
      solve_in_registers(args, piece, f, inverse);
    if (!any_lane(!is_ordinary)) return;

    const Triangle t(args);
    piece.is_present &= !is_ordinary;
    t.sync();
    if (thread_rank() == 0) store_triangle(f, t, has_exponents);
    t.sync();
    finish(args, piece, t, scaling.is_finite);
  });
}
