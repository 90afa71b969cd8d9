// solve and its steps.

#pragma once

#include "elimination.h"
#include "faint.h"
#include "group.h"
#include "small_solve.h"

namespace {

void solve(Work *work) {
  enum { A, B, X, INFO };
  const int n = work->task.operands[A].rows;
  const Index nrhs = work->task.operands[B].cols;
  Scratch scratch;
  const Tile a = new_tile(scratch, n, n), panel = new_tile(scratch, n, min<Index>(nrhs, PANEL));
  Real *const pivots = scratch.take<Real>(n);
  Real *const factors = scratch.take<Real>(n);
  const auto general = [&](const Group &group) __attribute__((noinline)) {
    Lifts lifts{factors};
    group.load(A, a);
    lifts.lift(a);
    const Mask failed = group.report(INFO, factor_lu(a, pivots));
    each_panel(panel, nrhs, [&](Tile x, Index first) {
      group.load(B, x, first);
      solve_lifted(x, lifts, [&] { solve_lu<true>(a, pivots, x); });
      spoil(x, failed);
      group.store(X, x, first);
    });
  };
  if (!solve_in_registers(*work, scratch, general)) each_group(*work, scratch, general);
}

void getrf(Work *work) {
  enum { A, LU, PIVOTS, INFO };
  const Operand *const operands = work->task.operands;
  Scratch scratch;
  const Tile a = new_tile(scratch, operands[A].rows, operands[A].cols);
  Real *const pivots = scratch.take<Real>(operands[PIVOTS].rows);
  each_group(*work, scratch, [&](const Group &group) {
    group.load(A, a);
    const Real codes = factor_lu(a, pivots);
    group.report(INFO, codes);
    spoil(a, codes < 0);
    group.store(LU, a);
    for (int j = 0; j < operands[PIVOTS].rows; ++j) group.store_integer(PIVOTS, j, pivots[j] + 1);
  });
}

void getrs(Work *work) {
  enum { LU, PIVOTS, B, X };
  const int n = work->task.operands[LU].rows, trans = work->task.options[0];
  const Index nrhs = work->task.operands[B].cols;
  Scratch scratch;
  const Tile lu = new_tile(scratch, n, n), panel = new_tile(scratch, n, min<Index>(nrhs, PANEL));
  Real *const pivots = scratch.take<Real>(n);
  each_group(*work, scratch, [&](const Group &group) {
    group.load(LU, lu);
    conjugate(lu, trans == 'C');
    Mask has_stray = {};
    for (int j = 0; j < n; ++j) {
      const Real pivot = group.load_integer(PIVOTS, j);
      has_stray |= (pivot < 1) | (pivot > all(n));
      pivots[j] = select(has_stray, Real{}, pivot - 1);
    }
    each_panel(panel, nrhs, [&](Tile x, Index first) {
      group.load(B, x, first);
      solve_lifted(x, {}, [&] {
        trans == 'N' ? solve_lu<false>(lu, pivots, x) : solve_lu_transposed(lu, pivots, x);
      });
      spoil(x, has_stray);
      group.store(X, x, first);
    });
  });
}

void trsm(Work *work) {
  enum { A, B, X, INFO };
  const Task &task = work->task;
  const bool is_lower = task.options[0], is_conjugate = task.options[1], is_unit = task.options[2];
  const bool is_checked = task.operands[INFO].rows > 0;
  const int n = task.operands[A].rows;
  const Index nrhs = task.operands[B].cols;
  Scratch scratch;
  const Tile a = new_tile(scratch, n, n), panel = new_tile(scratch, n, min<Index>(nrhs, PANEL));
  each_group(*work, scratch, [&](const Group &group) {
    group.load(A, a);
    conjugate(a, is_conjugate);
    const Tile l = is_lower ? a : a.reversed();
    Mask failed = {};
    if (is_checked) {
      for (int i = 0; i < n; ++i) failed |= is_not_finite(l.part(i, 0, 1, i + !is_unit));
      const Real zero = is_unit ? Real{} : first_zero_on_diagonal(a);
      failed = group.report(INFO, select(failed, all(NOT_FINITE), zero));
    }
    each_panel(panel, nrhs, [&](Tile x, Index first) {
      group.load(B, x, first);
      const Tile ordered = is_lower ? x : x.upside_down();
      solve_lifted(x, {}, [&] {
        is_unit ? solve_lower<true>(l, ordered) : solve_lower<false>(l, ordered);
      });
      spoil(x, failed);
      group.store(X, x, first);
    });
  });
}

}  // namespace
