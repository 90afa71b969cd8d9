// qr, geqrf, orgqr and ormqr by block reflectors, one matrix at a time, for sizes beyond the lanes.

#pragma once

#include "block_reflectors.h"
#include "underflow.h"

namespace {

// A reflection's intermediate results can be twice a column's norm, so near either end of the range
// the columns are scaled. That scales the columns of R and changes nothing else.
void factor_in_range(const Reflectors &q, int *exponents) {
  bool needs_scaling = largest_of(q.h) > 1 / NEAR_UNDERFLOW;
  for (Index j = 0; j < q.count; ++j) needs_scaling |= is_near_underflow(q.h, j);
  if (!needs_scaling) return q.factor();
  normalise_columns(q.h, exponents);
  q.factor();
  for (Index j = 0; j < q.h.cols; ++j) scale(q.h.part(0, j, min(j + 1, q.count), 1), exponents[j]);
}

template <class Steps> void qr(Work *work) {
  const Operand *const operands = work->task.operands;
  const bool is_positive = work->task.options.positive;
  const Index m = operands[A].rows, n = operands[A].cols, k = min(m, n), p = operands[R].rows;
  Scratch scratch;
  const Steps steps(*work, scratch);
  const Matrix both = new_matrix(scratch, m, max(n, p)), a = both.columns(0, n);
  const Reflectors q(steps, scratch, a, k, both.cols);
  Number *const signs = scratch.take<Number>(k);
  int *const exponents = scratch.take<int>(n);
  each_matrix(*work, scratch, [&](Index matrix) {
    const Matrix r = operand(*work, R, matrix);
    copy(operand(*work, A, matrix), a);
    factor_in_range(q, exponents);
    if (is_positive) {
      for (Index i = 0; i < k; ++i) signs[i] = real(a(i, i)) < 0 ? -1 : 1;
      a.top(k).each([&](Element &x, Index i, Index j) { x = i <= j ? x * signs[i] : x; });
    }
    copy(a, r);
    for (Index i = 1; i < p; ++i) fill(r.part(i, 0, 1, min(i, n)), ZERO);
    if (!has(*work, Q)) return;
    q.form(both.columns(0, p));
    if (is_positive) a.columns(0, k).each([&](Element &x, Index, Index j) { x = x * signs[j]; });
    copy(both, operand(*work, Q, matrix));
  });
}

template <class Steps> void geqrf(Work *work) {
  const Operand *const operands = work->task.operands;
  Scratch scratch;
  const Steps steps(*work, scratch);
  const Matrix a = new_matrix(scratch, operands[A].rows, operands[A].cols);
  const Reflectors q(steps, scratch, a, operands[TAU].rows, a.cols);
  int *const exponents = scratch.take<int>(a.cols);
  each_matrix(*work, scratch, [&](Index matrix) {
    copy(operand(*work, A, matrix), a);
    factor_in_range(q, exponents);
    copy(a, operand(*work, H, matrix));
    operand(*work, TAU, matrix).each([&](Element &x, Index j, Index) { x = q.tau(j); });
  });
}

void load_reflectors(const Work &work, Index matrix, const Reflectors &q) {
  copy(operand(work, H, matrix), q.h.columns(0, q.count));
  q.build_t(operand(work, TAU, matrix));
}

template <class Steps> void orgqr(Work *work) {
  const Operand *const operands = work->task.operands;
  Scratch scratch;
  const Steps steps(*work, scratch);
  const Matrix a = new_matrix(scratch, operands[Q].rows, operands[Q].cols);
  const Reflectors q(steps, scratch, a, operands[TAU].rows, a.cols);
  each_matrix(*work, scratch, [&](Index matrix) {
    load_reflectors(*work, matrix, q);
    q.form(a);
    copy(a, operand(*work, Q, matrix));
  });
}

template <class Steps> void ormqr(Work *work) {
  const Operand *const operands = work->task.operands;
  const bool is_adjoint = work->task.options.adjoint, is_conjugate = work->task.options.conjugate;
  const Index m = operands[H].rows, k = operands[TAU].rows;
  Scratch scratch;
  const Steps steps(*work, scratch);
  const Matrix panel = new_panel(scratch, m, operands[C].cols);
  const Reflectors q(steps, scratch, new_matrix(scratch, m, k), k, panel.cols);
  each_matrix(*work, scratch, [&](Index matrix) {
    load_reflectors(*work, matrix, q);
    each_panel(panel, operands[C].cols, [&](Matrix c, Index first) {
      copy(operand(*work, C, matrix).from(0, first), c);
      conjugate(c, is_conjugate);
      q.multiply(is_adjoint, c);
      conjugate(c, is_conjugate);
      copy(c, operand(*work, OUT, matrix).columns(first, first + c.cols));
    });
  });
}

}  // namespace
