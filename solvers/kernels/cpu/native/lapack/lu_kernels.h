// LU and what is made of it, by LAPACK, one matrix at a time, for sizes beyond the lanes. A
// matrix with an extreme pivot is left untouched for the general path.

#pragma once

#include "determinant.h"
#include "routines.h"
#include "underflow.h"

namespace {

// No failure code has this value.
constexpr int EXTREME_PIVOT = INT32_MIN;

// A LAPACK that takes a subnormal pivot for zero can leave a true zero in its place.
bool has_false_zero_pivot(Matrix lu) {
  for (Index j = 0; j < min(lu.rows, lu.cols); ++j)
    if (is_zero(lu(j, j)) && largest_of(lu.part(j, j, lu.rows - j, 1)) != 0) return true;
  return false;
}

// Returns the failure code, or EXTREME_PIVOT. LAPACK never sees a matrix that is not finite.
int factor_lu(const Lapack &lapack, Matrix a, Integers pivots) {
  if (!is_finite(a)) return NOT_FINITE;
  lapack.checked(GETRF, a.rows, a.cols, a.data, a.col_stride, pivots);
  if (has_extreme_diagonal(a) || has_false_zero_pivot(a)) return EXTREME_PIVOT;
  // In a square matrix an overflow reaches the diagonal, which was checked above.
  return a.rows == a.cols || is_finite(a) ? first_zero_on_diagonal(a) : NOT_FINITE;
}

void solve_lu(const Lapack &lapack, char trans, Matrix lu, Integers pivots, Matrix x) {
  lapack.checked(GETRS, trans, x.rows, x.cols, lu.data, lu.col_stride, pivots, x.data,
                 x.col_stride);
}

void solve(Work *work) {
  const Index n = work->task.operands[A].rows;
  Scratch scratch;
  const Lapack lapack(*work);
  const Matrix a = new_matrix(scratch, n, n);
  const Matrix panel = new_panel(scratch, n, work->task.operands[B].cols);
  const Integers pivots = lapack.new_integers(scratch, n);
  bool *const is_scaled = scratch.take<bool>(n);
  each_matrix(*work, scratch, [&](Index matrix) {
    const Matrix x = operand(*work, X, matrix);
    copy(operand(*work, A, matrix), a);
    scale_up_columns(a, is_scaled);
    const int code = factor_lu(lapack, a, pivots);
    if (code == EXTREME_PIVOT) return request_fallback(*work, matrix);
    if (finish_info(*work, matrix, code)) return fill_nan(x);
    solve_panels(operand(*work, B, matrix), panel, x, is_scaled,
                 [&](Matrix part) { solve_lu(lapack, 'N', a, pivots, part); });
  });
}

void getrf(Work *work) {
  const Operand *const operands = work->task.operands;
  Scratch scratch;
  const Lapack lapack(*work);
  const Matrix a = new_matrix(scratch, operands[A].rows, operands[A].cols);
  const Integers pivots = lapack.new_integers(scratch, operands[PIVOTS].rows);
  each_matrix(*work, scratch, [&](Index matrix) {
    copy(operand(*work, A, matrix), a);
    const int code = factor_lu(lapack, a, pivots);
    if (code == EXTREME_PIVOT) return request_fallback(*work, matrix);
    finish_info(*work, matrix, code);
    if (code < 0) fill_nan(a);
    copy(a, operand(*work, LU, matrix));
    operand<int32_t>(*work, PIVOTS, matrix).each([&](int32_t &pivot, Index j, Index) {
      pivot = code < 0 ? j + 1 : pivots.get(j);
    });
  });
}

// The inverse is U^-1 L^-1 P, and L^-1 is lower triangular.
void inv(Work *work) {
  const Index n = work->task.operands[A].rows, width = max<Index>(n / 4, 32);
  Scratch scratch;
  const Lapack lapack(*work);
  const Matrix a = new_matrix(scratch, n, n), x = new_matrix(scratch, n, n);
  const Integers pivots = lapack.new_integers(scratch, n);
  each_matrix(*work, scratch, [&](Index matrix) {
    copy(operand(*work, A, matrix), a);
    const int code = factor_lu(lapack, a, pivots);
    if (code == EXTREME_PIVOT) return request_fallback(*work, matrix);
    if (finish_info(*work, matrix, code)) return fill_nan(operand(*work, X, matrix));
    fill(x, ZERO), fill(x.diagonal(), ONE);
    for (Index j = 0; j < n; j += width)
      lapack.solve_triangle('L', 'N', 'U', a.from(j, j), x.part(j, j, n - j, min(width, n - j)));
    lapack.solve_triangle('U', 'N', 'N', a, x);
    for (Index j = n - 2; j >= 0; --j) {
      Element *const own = &x(0, j), *const other = &x(0, pivots.get(j) - 1);
      for (Index i = 0; i < n; ++i) {
        const Element old = own[i];
        own[i] = other[i], other[i] = old;
      }
    }
    copy(x, operand(*work, X, matrix));
  });
}

void det(Work *work) {
  const Index n = work->task.operands[A].rows;
  Scratch scratch;
  const Lapack lapack(*work);
  const Matrix a = new_matrix(scratch, n, n);
  const Integers pivots = lapack.new_integers(scratch, n);
  each_matrix(*work, scratch, [&](Index matrix) {
    Determinant product;
    copy(operand(*work, A, matrix), a);
    for (Index j = 0; j < n; ++j)
      product.moderate(a.columns(j, j + 1), largest_of(a.columns(j, j + 1)));
    const int code = factor_lu(lapack, a, pivots);
    if (code == EXTREME_PIVOT) return request_fallback(*work, matrix);
    for (Index k = 0; code >= 0 && k < n; ++k)
      product.multiply(a(k, k) * (pivots.get(k) == k + 1 ? 1 : -1));
    product.store(*work, matrix, code < 0);
  });
}

void getrs(Work *work) {
  const Index n = work->task.operands[LU].rows;
  const char trans = work->task.options.trans;
  Scratch scratch;
  const Lapack lapack(*work);
  const Matrix lu = new_matrix(scratch, n, n);
  const Matrix panel = new_panel(scratch, n, work->task.operands[B].cols);
  const Integers pivots = lapack.new_integers(scratch, n);
  each_matrix(*work, scratch, [&](Index matrix) {
    const Matrix x = operand(*work, X, matrix);
    bool has_bad_pivot = false;
    operand<int32_t>(*work, PIVOTS, matrix).each([&](int32_t pivot, Index j, Index) {
      has_bad_pivot |= pivot < 1 || pivot > n;
      pivots.set(j, pivot);
    });
    // The last pivot of a square LU is n. Checking it catches pivots that count from 0.
    if (has_bad_pivot || pivots.get(n - 1) != n) return fill_nan(x);
    copy(operand(*work, LU, matrix), lu);
    if (has_extreme_diagonal(lu)) return request_fallback(*work, matrix);
    solve_panels(operand(*work, B, matrix), panel, x, nullptr,
                 [&](Matrix part) { solve_lu(lapack, trans, lu, pivots, part); });
  });
}

int check_triangle(Matrix a, bool is_lower, bool is_unit) {
  for (Index j = 0; j < a.cols; ++j) {
    const Index first = is_lower ? j + is_unit : 0, last = is_lower ? a.rows : j + !is_unit;
    if (!is_finite(a.part(first, j, last - first, 1))) return NOT_FINITE;
  }
  return is_unit ? 0 : first_zero_on_diagonal(a);
}

void trsm(Work *work) {
  const Task &task = work->task;
  const bool is_unit = task.options.unit, is_checked = task.operands[INFO].rows > 0;
  const Index n = task.operands[A].rows;
  // A row-major triangle is copied as it is, and LAPACK solves with its transpose.
  const bool is_transposed = labs(task.operands[A].row_stride) > labs(task.operands[A].col_stride);
  const bool is_lower = task.options.lower != is_transposed;
  Scratch scratch;
  const Lapack lapack(*work);
  const Matrix a = new_matrix(scratch, n, n), panel = new_panel(scratch, n, task.operands[B].cols);
  each_matrix(*work, scratch, [&](Index matrix) {
    const Matrix x = operand(*work, X, matrix);
    copy(operand(*work, A, matrix), is_transposed ? a.transposed() : a);
    conjugate(a, task.options.conjugate);
    if (is_checked && finish_info(*work, matrix, check_triangle(a, is_lower, is_unit)))
      return fill_nan(x);
    if (!is_unit && has_extreme_diagonal(a)) return request_fallback(*work, matrix);
    solve_panels(operand(*work, B, matrix), panel, x, nullptr, [&](Matrix part) {
      lapack.solve_triangle(is_lower ? 'L' : 'U', is_transposed ? 'T' : 'N', is_unit ? 'U' : 'N', a,
                            part);
    });
  });
}

}  // namespace
