// solve and its steps. A matrix with an extreme pivot is left to the general path, untouched.

#pragma once

#include "faint.h"
#include "routines.h"

namespace {

// No failure code has this value.
constexpr int EXTREME = INT32_MIN;

// A LAPACK that takes a subnormal pivot for zero can leave a true zero in its place.
bool has_false_zero_pivot(Matrix lu) {
  for (Index j = 0; j < min(lu.rows, lu.cols); ++j)
    if (is_zero(lu(j, j)) && largest_of(lu.part(j, j, lu.rows - j, 1)) != 0) return true;
  return false;
}

// Returns the failure code, or EXTREME. LAPACK never sees a matrix that is not finite.
int factor_lu(const Lapack &lapack, Matrix a, Integers pivots) {
  if (!is_finite(a)) return NOT_FINITE;
  lapack.checked(GETRF, a.rows, a.cols, a.data, a.across, pivots);
  if (has_extreme_diagonal(a) || has_false_zero_pivot(a)) return EXTREME;
  // In a square, an overflow has met the diagonal.
  return a.rows == a.cols || is_finite(a) ? first_zero_on_diagonal(a) : NOT_FINITE;
}

void solve_lu(const Lapack &lapack, char trans, Matrix lu, Integers pivots, Matrix x) {
  lapack.checked(GETRS, trans, x.rows, x.cols, lu.data, lu.across, pivots, x.data, x.across);
}

void solve(Work *work) {
  enum { A, B, X, INFO };
  const Index n = work->task.operands[A].rows;
  Scratch scratch;
  const Lapack lapack(*work);
  const Matrix a = new_matrix(scratch, n, n);
  const Matrix panel = new_panel(scratch, n, work->task.operands[B].cols);
  const Integers pivots = lapack.new_integers(scratch, n);
  bool *const lifted = scratch.take<bool>(n);
  each_matrix(*work, scratch, [&](Index matrix) {
    const Matrix x = operand(*work, X, matrix);
    copy(operand(*work, A, matrix), a);
    lift_columns(a, lifted);
    const int code = factor_lu(lapack, a, pivots);
    if (code == EXTREME) return mark_in_doubt(*work, matrix);
    if (report(*work, INFO, matrix, code)) return spoil(x);
    solve_panels(operand(*work, B, matrix), panel, x, lifted,
                 [&](Matrix part) { solve_lu(lapack, 'N', a, pivots, part); });
  });
}

void getrf(Work *work) {
  enum { A, LU, PIVOTS, INFO };
  const Operand *const operands = work->task.operands;
  Scratch scratch;
  const Lapack lapack(*work);
  const Matrix a = new_matrix(scratch, operands[A].rows, operands[A].cols);
  const Integers pivots = lapack.new_integers(scratch, operands[PIVOTS].rows);
  each_matrix(*work, scratch, [&](Index matrix) {
    copy(operand(*work, A, matrix), a);
    const int code = factor_lu(lapack, a, pivots);
    if (code == EXTREME) return mark_in_doubt(*work, matrix);
    report(*work, INFO, matrix, code);
    if (code < 0) spoil(a);
    copy(a, operand(*work, LU, matrix));
    operand<int32_t>(*work, PIVOTS, matrix).each([&](int32_t &pivot, Index j, Index) {
      pivot = code < 0 ? j + 1 : pivots.get(j);
    });
  });
}

void getrs(Work *work) {
  enum { LU, PIVOTS, B, X };
  const Index n = work->task.operands[LU].rows;
  Scratch scratch;
  const Lapack lapack(*work);
  const Matrix lu = new_matrix(scratch, n, n);
  const Matrix panel = new_panel(scratch, n, work->task.operands[B].cols);
  const Integers pivots = lapack.new_integers(scratch, n);
  each_matrix(*work, scratch, [&](Index matrix) {
    const Matrix x = operand(*work, X, matrix);
    bool has_stray = false;
    operand<int32_t>(*work, PIVOTS, matrix).each([&](int32_t pivot, Index j, Index) {
      has_stray |= pivot < 1 || pivot > n;
      pivots.set(j, pivot);
    });
    if (has_stray) return spoil(x);
    copy(operand(*work, LU, matrix), lu);
    if (has_extreme_diagonal(lu)) return mark_in_doubt(*work, matrix);
    solve_panels(operand(*work, B, matrix), panel, x, nullptr,
                 [&](Matrix part) { solve_lu(lapack, work->task.options[0], lu, pivots, part); });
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
  enum { A, B, X, INFO };
  const Task &task = work->task;
  const bool is_conjugate = task.options[1], is_unit = task.options[2];
  const bool is_checked = task.operands[INFO].rows > 0;
  const Index n = task.operands[A].rows;
  // A row-major triangle is kept as it lies, and LAPACK takes it for a transpose.
  const bool is_transposed = labs(task.operands[A].down) > labs(task.operands[A].across);
  const bool is_lower = bool(task.options[0]) != is_transposed;
  Scratch scratch;
  const Lapack lapack(*work);
  const Matrix a = new_matrix(scratch, n, n), panel = new_panel(scratch, n, task.operands[B].cols);
  each_matrix(*work, scratch, [&](Index matrix) {
    const Matrix x = operand(*work, X, matrix);
    copy(operand(*work, A, matrix), is_transposed ? a.transposed() : a);
    conjugate(a, is_conjugate);
    if (is_checked && report(*work, INFO, matrix, check_triangle(a, is_lower, is_unit)))
      return spoil(x);
    if (!is_unit && has_extreme_diagonal(a)) return mark_in_doubt(*work, matrix);
    solve_panels(operand(*work, B, matrix), panel, x, nullptr, [&](Matrix part) {
      lapack.solve_triangle(is_lower ? 'L' : 'U', is_transposed ? 'T' : 'N', is_unit ? 'U' : 'N', a,
                            part);
    });
  });
}

}  // namespace
