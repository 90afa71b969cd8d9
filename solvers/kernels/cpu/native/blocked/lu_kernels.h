// solve with up to 8 right-hand sides, inv and det, by the LU of recursive_lu.h.

#pragma once

#include "../lapack/determinant.h"
#include "../lapack/underflow.h"
#include "recursive_lu.h"

namespace {

// An overflow spreads along its row and down its column, so it reaches the diagonal.
int factor(const RecursiveLu &lu, bool keeps_l = true) {
  const Matrix a = elements(lu.a);
  lu.factor(keeps_l);
  return is_finite(a.diagonal()) ? first_zero_on_diagonal(a) : NOT_FINITE;
}

void solve(Work *work) {
  const Index n = work->task.operands[A].rows;
  Scratch scratch;
  const RecursiveLu lu(scratch, n, work->threads_per_matrix);
  const Matrix column = new_matrix(scratch, n, 1);
  bool *const is_scaled = scratch.take<bool>(n);
  each_matrix(*work, scratch, [&](Index matrix) {
    const Matrix b = operand(*work, B, matrix), x = operand(*work, X, matrix);
    int code = NOT_FINITE;
    if (lu.load(operand(*work, A, matrix)).is_finite)
      scale_up_columns(elements(lu.a), is_scaled), code = factor(lu);
    if (finish_info(*work, matrix, code)) return fill_nan(x);
    solve_panels(b, column, x, is_scaled, [&](Matrix part) { lu.substitute(reals(part).data); });
  });
}

// The inverse is U^-1 L^-1 P.
void inv(Work *work) {
  const Index n = work->task.operands[A].rows;
  Scratch scratch;
  const RecursiveLu lu(scratch, n, work->threads_per_matrix);
  const Reals y = new_row_major(scratch, n);
  Index *const order = scratch.take<Index>(n);
  each_matrix(*work, scratch, [&](Index matrix) {
    const Reals x = operand<Number>(*work, X, matrix);
    const int code = lu.load(operand(*work, A, matrix)).is_finite ? factor(lu) : NOT_FINITE;
    if (finish_info(*work, matrix, code)) return fill_nan(elements(x));
    lu.team.each_strip(n, STRIP_COLUMNS, n * n * n, [&](const Gemm &gemm, Index first, Index last) {
      invert_lower<true>(gemm, lu.a, first, y.columns(first, last));
      solve_lower<false>(gemm, lu.a.reversed(), y.columns(first, last).flipped());
    });
    for (Index j = 0; j < n; ++j) order[j] = j;
    for (Index j = n - 1; j >= 0; --j) {
      const Index other = order[lu.pivots[j]];
      order[lu.pivots[j]] = order[j], order[j] = other;
    }
    lu.team.each_band(n, [&](Index first, Index last) {
      for (Index i = first; i < last; ++i)
        for (Index j = 0; j < n; ++j) x(i, j) = y(i, order[j]);
    });
  });
}

void det(Work *work) {
  const Index n = work->task.operands[A].rows;
  Scratch scratch;
  const RecursiveLu lu(scratch, n, work->threads_per_matrix);
  const Matrix a = elements(lu.a);
  each_matrix(*work, scratch, [&](Index matrix) {
    Determinant product;
    const auto range = lu.load(operand(*work, A, matrix));
    if (!range.is_finite) return product.store(*work, matrix, true);
    for (Index j = 0; j < n; ++j) {
      if (!range.is_near_overflow && !is_near_underflow(a, j)) continue;
      Number peak = 0;
      for (Index i = 0; i < n; ++i) peak = max<Number>(peak, fabs(lu.a(i, j)));
      product.moderate(a.columns(j, j + 1), peak);
    }
    const bool failed = factor(lu, false) < 0;
    for (Index k = 0; !failed && k < n; ++k)
      product.multiply(a(k, k) * (lu.pivots[k] == k ? 1 : -1));
    product.store(*work, matrix, failed);
  });
}

}  // namespace
