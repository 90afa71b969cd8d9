// solve by recursive LU with partial pivoting, for n up to 1536 and up to 8 right-hand sides.
//
// The matrix is row-major, so exchanging rows is cheap. Only the narrow panels at the bottom of the
// recursion, where the pivots are chosen, are copied to column-major order.

#pragma once

#include "../lapack/underflow.h"
#include "gemm.h"

namespace {

class RecursiveLu {
 public:
  RecursiveLu(Scratch &scratch, Index n, int threads)
      : a(new_matrix<Number>(scratch, whole_vectors(n), n).top(n).transposed()),
        panel(new_matrix<Number>(scratch, whole_vectors(n), NARROW)),
        pivots(scratch.take<Index>(n)),
        multiply(scratch, threads),
        threads(threads) {}

  const Reals a;

  // Returns whether the matrix is finite. A few rows at a time are checked while still in cache.
  bool load(Matrix source) const {
    constexpr Index ROWS = 16, BYTES_FOR_A_THREAD = 1 << 20;
    const Index n = a.rows;
    const Index parts = min<Index>(threads, 1 + n * n * sizeof(Number) / BYTES_FOR_A_THREAD);
    bool all_finite = true;
    in_parallel(parts, [&](Index part) {
      for (Index i = part * n / parts, last = (part + 1) * n / parts; i < last; i += ROWS) {
        const Matrix rows = elements(a.part(i, 0, min(ROWS, last - i), n));
        copy(source.from(i, 0), rows);
        if (!is_finite(rows.transposed())) __atomic_store_n(&all_finite, false, __ATOMIC_RELAXED);
      }
    });
    return all_finite;
  }

  // Factors columns first..last, which must already have the updates from all earlier columns.
  void factor(Index first, Index last) const {
    if (last - first <= NARROW) return factor_panel(first, last);
    const Index middle = first + half_of(last - first);
    factor(first, middle);
    update(a.columns(first, middle).from(first, 0), a.columns(middle, last).from(first, 0));
    factor(middle, last);
  }

  void substitute(Number *x) const {
    const Index n = a.rows;
    for (Index i = 0; i < n; ++i) exchange(x + i, x + pivots[i], 1);
    for (Index i = 1; i < n; ++i) x[i] -= dot(&a(i, 0), x, i);
    for (Index i = n - 1; i >= 0; --i)
      x[i] = (x[i] - dot(&a(i, i + 1), x + i + 1, n - i - 1)) / a(i, i);
  }

 private:
  static constexpr Index NARROW = WIDTH < 8 ? 8 : WIDTH;

  static Index half_of(Index length) { return (length / 2 + NARROW - 1) / NARROW * NARROW; }

  static INLINE void exchange(Number *x, Number *y, Index length) {
    _Pragma("omp simd") for (Index i = 0; i < length; ++i) {
      const Number old = x[i];
      x[i] = y[i], y[i] = old;
    }
  }

  // Updates column j of the panel with the earlier ones, and returns the first row of the largest
  // magnitude. The rows after the first NARROW are handled in whole vectors.
  static INLINE Index update_column(Reals p, Index j) {
    Number *const column = &p(0, j);
    const Index top = min(NARROW, p.rows);
    for (Index k = 0; k < j; ++k)
      for (Index i = k + 1; i < top; ++i) column[i] -= p(i, k) * column[k];
    Vector sizes = {}, starts = {};
    for (Index i = NARROW; i < p.rows; i += WIDTH) {
      Vector x = VECTOR_AT(column + i);
      for (Index k = 0; k < j; ++k) x -= VECTOR_AT(&p(i, k)) * column[k];
      VECTOR_AT(column + i) = x;
      x = x < 0 ? -x : x;
      starts = x > sizes ? Number(i) - Vector{} : starts, sizes = x > sizes ? x : sizes;
    }
    Index row = j;
    Number largest = 0;
    for (Index i = j; i < top; ++i)
      if (fabs(column[i]) > largest) largest = fabs(column[i]), row = i;
    for (int lane = 0; lane < WIDTH; ++lane) {
      const Index i = Index(starts[lane]) + lane;
      if (sizes[lane] > largest || (sizes[lane] == largest && largest > 0 && i < row))
        largest = sizes[lane], row = i;
    }
    return row;
  }

  NOINLINE void factor_panel(Index first, Index last) const {
    const Reals place = a.columns(first, last).from(first, 0);
    const Reals p = panel.part(0, 0, place.rows, place.cols);
    copy(elements(place), elements(p));
    fill(elements(panel.part(p.rows, 0, whole_vectors(p.rows) - p.rows, p.cols)), ZERO);
    for (Index j = 0; j < p.cols; ++j) {
      const Index row = update_column(p, j);
      pivots[first + j] = first + row;
      exchange(&a(first + j, 0), &a(first + row, 0), whole_vectors(a.cols));
      for (Index c = 0; c < p.cols; ++c) exchange(&p(j, c), &p(row, c), 1);
      Number *const column = &p(0, j), pivot = column[j] == 0 ? 1 : column[j];
      for (Index i = j + 1; i < min(NARROW, p.rows); ++i) column[i] /= pivot;
      for (Index i = NARROW; i < p.rows; i += WIDTH) VECTOR_AT(column + i) /= pivot;
    }
    copy(elements(p), elements(place));
  }

  // Updates `right` with the factored columns `left`. Both start at the diagonal's row. The columns
  // of `right` are independent, so several threads share a large update.
  void update(Reals left, Reals right) const {
    constexpr Index WORTH_A_THREAD = 200'000 * WIDTH, STEP = TILE_VECTORS * WIDTH;
    const Index parts = min<Index>(threads, left.rows * left.cols * right.cols / WORTH_A_THREAD);
    if (parts <= 1) return update(multiply, left, right);
    const Index width = (right.cols + parts * STEP - 1) / (parts * STEP) * STEP;
    in_parallel((right.cols + width - 1) / width, [&](Index part) {
      update(multiply.of_thread(part), left,
             right.columns(part * width, min((part + 1) * width, right.cols)));
    });
  }

  static void update(const Gemm &multiply, Reals left, Reals right) {
    const Index k = left.cols;
    solve_unit_lower(multiply, left.top(k), right.top(k));
    multiply(-1, left.from(k, 0), right.top(k), true, right.from(k, 0));
  }

  // The triangle's size is a multiple of NARROW.
  static void solve_unit_lower(const Gemm &multiply, Reals l, Reals x) {
    if (l.rows == NARROW) return substitute_rows(l, x);
    const Index half = half_of(l.rows);
    solve_unit_lower(multiply, l.part(0, 0, half, half), x.top(half));
    multiply(-1, l.columns(0, half).from(half, 0), x.top(half), true, x.from(half, 0));
    solve_unit_lower(multiply, l.from(half, half), x.from(half, 0));
  }

  template <class T> static INLINE void substitute_columns(Reals l, Number *x, Index row_stride) {
    T known[NARROW];
    UNROLLED for (int i = 0; i < NARROW; ++i) {
      memcpy(&known[i], x + i * row_stride, sizeof(T));
      UNROLLED for (int k = 0; k < i; ++k) known[i] -= l.data[i * l.row_stride + k] * known[k];
      memcpy(x + i * row_stride, &known[i], sizeof(T));
    }
  }

  static NOINLINE void substitute_rows(Reals l, Reals x) {
    typedef Number Aligned __attribute__((vector_size(VECTOR_BYTES)));
    Index j = 0;
    for (; j + WIDTH <= x.cols; j += WIDTH) substitute_columns<Aligned>(l, &x(0, j), x.row_stride);
    for (; j < x.cols; ++j) substitute_columns<Number>(l, &x(0, j), x.row_stride);
  }

  const Reals panel;
  Index *const pivots;
  const Gemm multiply;
  const int threads;
};

void solve(Work *work) {
  const Index n = work->task.operands[A].rows;
  Scratch scratch;
  const RecursiveLu lu(scratch, n, work->threads_per_matrix);
  const Matrix a = elements(lu.a), column = new_matrix(scratch, n, 1);
  bool *const is_scaled = scratch.take<bool>(n);
  each_matrix(*work, scratch, [&](Index matrix) {
    const Matrix b = operand(*work, B, matrix), x = operand(*work, X, matrix);
    const bool all_finite = lu.load(operand(*work, A, matrix));
    if (all_finite) scale_up_columns(a, is_scaled), lu.factor(0, n);
    // An overflow spreads along its row and down its column, so it reaches the diagonal.
    const int code = all_finite && is_finite(a.diagonal()) ? first_zero_on_diagonal(a) : NOT_FINITE;
    if (finish_info(*work, matrix, code)) return fill_nan(x);
    solve_panels(b, column, x, is_scaled, [&](Matrix part) { lu.substitute(reals(part).data); });
  });
}

}  // namespace
