// qr and its steps.

#pragma once

#include "faint.h"
#include "group.h"
#include "householder.h"

namespace {

// Scaling a column scales that column of R and changes nothing else.
OUTLINE void factor_scaled(const Group &group, const Reflectors &q, Mask chosen, Real *powers) {
  group.load(0, q.h);
  normalise_columns(q.h, powers, chosen);
  factor_qr(q);
  q.h.each([&](Scalar &x, int i, int j) { x = i <= j ? x * powers[j] : x; });
}

// Of the first operand. A reflection's intermediate results can be twice a column's norm, so it can
// overflow where R would not. On a faint column they underflow, which would spoil its reflector.
INLINE void load_and_factor(const Group &group, const Reflectors &q, Real *powers) {
  group.load(0, q.h);
  Mask faint = {};
  if (may_be_faint(q.h.columns(0, q.count)))
    for (int j = 0; j < q.count; ++j) faint |= is_faint(q.h, j);
  any(faint) ? factor_scaled(group, q, faint, powers) : factor_qr(q);
  if (const Mask flawed = is_not_finite(q.h); any(flawed))
    factor_scaled(group, q, faint | flawed, powers);
}

void qr(Work *work) {
  enum { A, Q, R };
  const Operand *const operands = work->task.operands;
  const bool is_positive = work->task.options[0];
  const int m = operands[A].rows, n = operands[A].cols;
  const int k = min(m, n), p = operands[R].rows;
  Scratch scratch;
  const Tile both = new_tile(scratch, m, max(n, p)), a = both.columns(0, n);
  const Reflectors q(scratch, a, k);
  // R leaves a few rows at a time, since its zeros cannot go where the reflectors still are.
  const Tile buffer = new_tile(scratch, min(p, 1 + 128 / n), n);
  Real *const signs = scratch.take<Real>(k), *const powers = scratch.take<Real>(n);

  each_group(*work, scratch, [&](const Group &group) {
    load_and_factor(group, q, powers);
    if (is_positive) {
      for (int i = 0; i < k; ++i) {
        signs[i] = select(real(a(i, i)) < 0, all(-1), all(1));
        for (int j = i; j < n; ++j) a(i, j) = a(i, j) * signs[i];
      }
    }
    for (int first = 0; first < p; first += buffer.rows) {
      const Tile rows = buffer.top(min(buffer.rows, p - first));
      rows.each([&](Scalar &x, int i, int j) { x = j < first + i ? Scalar{} : a(first + i, j); });
      group.store(R, rows, 0, first);
    }
    if (!group.has(Q)) return;
    form_q(q, p);
    if (is_positive) a.columns(0, k).each([&](Scalar &x, int, int j) { x = x * signs[j]; });
    group.store(Q, both.columns(0, p));
  });
}

void geqrf(Work *work) {
  enum { A, H, TAU };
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
  enum { H, TAU };
  group.load(H, q.h.columns(0, q.count));
  group.load(TAU, as_column(q.tau, q.count));
  q.find_overlaps();
}

void orgqr(Work *work) {
  enum { H, TAU, Q };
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
  enum { H, TAU, C, OUT };
  const Operand *const operands = work->task.operands;
  const bool is_adjoint = work->task.options[0], is_conjugate = work->task.options[1];
  const int m = operands[H].rows, k = operands[TAU].rows;
  Scratch scratch;
  const Reflectors q(scratch, new_tile(scratch, m, k), k);
  const Tile panel = new_tile(scratch, m, min<Index>(operands[C].cols, PANEL));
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
