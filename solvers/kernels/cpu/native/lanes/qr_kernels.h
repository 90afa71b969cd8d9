// qr, geqrf, orgqr and ormqr with one matrix in each lane, for batches up to about 128 x 128.

#pragma once

#include "householder.h"
#include "underflow.h"

namespace {

// Scaling a column scales that column of R and changes nothing else.
NOINLINE void factor_scaled(const Group &group, const Reflectors &q, Mask chosen, Real *powers) {
  group.load(A, q.h);
  normalise_columns(q.h, powers, chosen);
  factor_qr(q);
  q.h.each([&](Scalar &x, int i, int j) { x = i <= j ? x * powers[j] : x; });
}

// A reflection's intermediate results can be twice a column's norm, so they can overflow where R
// would not. They can also underflow and ruin the reflector. In both cases the columns are scaled.
INLINE void load_and_factor(const Group &group, const Reflectors &q, Real *powers) {
  group.load(A, q.h);
  Mask is_tiny = {};
  if (may_be_near_underflow(q.h.columns(0, q.count)))
    for (int j = 0; j < q.count; ++j) is_tiny |= is_near_underflow(q.h, j);
  any(is_tiny) ? factor_scaled(group, q, is_tiny, powers) : factor_qr(q);
  if (const Mask not_finite = is_not_finite(q.h); any(not_finite))
    factor_scaled(group, q, is_tiny | not_finite, powers);
}

void qr(Work *work) {
  const Operand *const operands = work->task.operands;
  const bool is_positive = work->task.options.positive;
  const int m = operands[A].rows, n = operands[A].cols;
  const int k = min(m, n), p = operands[R].rows;
  Scratch scratch;
  const Tile both = new_tile(scratch, m, max(n, p)), a = both.columns(0, n);
  const Reflectors q(scratch, a, k);
  // R is stored through a buffer, since its zeros would overwrite the reflectors.
  const Tile buffer = new_tile(scratch, min(p, 1 + 128 / n), n);
  Real *const signs = scratch.take<Real>(k), *const powers = scratch.take<Real>(n);
  // If the buffer holds all of R, its zeros are written only once.
  if (!scratch.failed) memset(buffer.data, 0, buffer.rows * buffer.row_stride * sizeof(Scalar));

  each_group(*work, scratch, [&](const Group &group) {
    load_and_factor(group, q, powers);
    if (is_positive) {
      for (int i = 0; i < k; ++i) {
        signs[i] = select(real(a(i, i)) < 0, splat(-1), splat(1));
        for (int j = i; j < n; ++j) a(i, j) = a(i, j) * signs[i];
      }
    }
    for (int first = 0; first < p; first += buffer.rows) {
      const Tile rows = buffer.top(min(buffer.rows, p - first));
      for (int i = 0; i < rows.rows; ++i) {
        Scalar *const target = &rows(i, 0), *const source = &a(first + i, 0);
        for (int j = first + i; j < n; ++j) target[j] = source[j];
        if (buffer.rows < p) memset(target, 0, min(first + i, n) * sizeof(Scalar));
      }
      group.store(R, rows, 0, first);
    }
    if (!group.has(Q)) return;
    form_q(q, p);
    if (is_positive) a.columns(0, k).each([&](Scalar &x, int, int j) { x = x * signs[j]; });
    group.store(Q, both.columns(0, p));
  });
}

void geqrf(Work *work) {
  const Operand *const operands = work->task.operands;
  Scratch scratch;
  const Tile a = new_tile(scratch, operands[A].rows, operands[A].cols);
  const Reflectors q(scratch, a, operands[TAU].rows);
  Real *const powers = scratch.take<Real>(a.cols);
  each_group(*work, scratch, [&](const Group &group) {
    load_and_factor(group, q, powers);
    group.store(H, a);
    group.store(TAU, as_column(q.tau, q.count));
  });
}

void load_reflectors(const Group &group, const Reflectors &q) {
  group.load(H, q.h.columns(0, q.count));
  group.load(TAU, as_column(q.tau, q.count));
  q.find_overlaps();
}

void orgqr(Work *work) {
  const Operand *const operands = work->task.operands;
  Scratch scratch;
  const Tile a = new_tile(scratch, operands[Q].rows, operands[Q].cols);
  const Reflectors q(scratch, a, operands[TAU].rows);
  each_group(*work, scratch, [&](const Group &group) {
    load_reflectors(group, q);
    form_q(q, a.cols);
    group.store(Q, a);
  });
}

void ormqr(Work *work) {
  const Operand *const operands = work->task.operands;
  const bool is_adjoint = work->task.options.adjoint, is_conjugate = work->task.options.conjugate;
  const int m = operands[H].rows, k = operands[TAU].rows;
  Scratch scratch;
  const Reflectors q(scratch, new_tile(scratch, m, k), k);
  const Tile panel = new_panel(scratch, m, operands[C].cols);
  each_group(*work, scratch, [&](const Group &group) {
    load_reflectors(group, q);
    each_panel(panel, operands[C].cols, [&](Tile c, Index first) {
      group.load(C, c, first);
      conjugate(c, is_conjugate);
      is_adjoint ? multiply_by_q<true>(q, k, c) : multiply_by_q<false>(q, k, c);
      conjugate(c, is_conjugate);
      group.store(OUT, c, first);
    });
  });
}

}  // namespace
