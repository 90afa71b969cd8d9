// eigh by xHEEV's method with one matrix in each lane, for batches to about 128 x 128, and the
// generalised problem and the matrix functions that are made of it.

#pragma once

#include "../function.h"
#include "cholesky_kernels.h"
#include "elementary.h"
#include "group.h"
#include "implicit_qr.h"
#include "tridiagonal.h"

namespace {

struct Normalised {
  Real power;
  Mask not_finite;
};

// Brings the largest entry of the lower triangle near 1, and clears the upper one. A matrix that is
// not finite becomes zero, so that it needs no iterations.
inline Normalised normalise(Tile a) {
  Real largest = {};
  Bits found = {};
  for (int i = 0; i < a.rows; ++i) {
    a(i, i) = scalar(real(a(i, i)));
    Real in_row = {};
    for (int j = 0; j <= i; ++j)
      in_row = maximum(magnitude(a(i, j)), in_row), found |= nan_bits(a(i, j));
    largest = maximum(in_row, largest);
  }
  const Real power = power_near(largest), scale = inverse_of_power(power);
  a.each([&](Scalar &x, int i, int j) { x = j <= i ? x * scale : Scalar{}; });
  fill(a, is_nan(found), Scalar{});
  return {power, is_nan(found)};
}

class Eigensolver {
 public:
  INLINE Eigensolver(Scratch &scratch, int n, bool has_vectors)
      : a(new_tile(scratch, n, n)), vectors(a.top(has_vectors ? n : 0)),
        w(scratch.take<Real>(n)), e(scratch.take<Real>(n)), v(scratch.take<Scalar>(n)),
        y(scratch.take<Scalar>(n)), q(scratch, a.from(1, 1), n - 1), rotations(scratch, vectors) {}

  // Turns the lower triangle of `a` into the eigensystem, in no order. Returns the failure codes.
  INLINE Real decompose() {
    const Normalised input = normalise(a);
    power = input.power;
    tridiagonalise(a, w, e, q.tau, v, y);
    if (vectors.rows) form_basis(a, q);
    const Real codes = select(diagonalise(w, e, a.rows, rotations), splat(NO_CONVERGENCE), Real{});
    return select(input.not_finite, splat(NOT_FINITE), codes);
  }

  // Adding zero makes every zero positive, for the reason that `store_result` gives.
  INLINE void store(const Group &group, Mask failed) const {
    sort(w, a.rows, vectors);
    const Real scale = select(failed, splat(NOT_A_NUMBER), power);
    for (int i = 0; i < a.rows; ++i) w[i] = w[i] * scale + 0;
    group.store(W, as_column(w, a.rows));
    if (vectors.rows) group.store_result(V, a, failed);
  }

  const Tile a, vectors;
  Real *const w;  // The eigenvalues are these times `power`.
  Real power;

 private:
  Real *const e;
  Scalar *const v, *const y;
  const Reflectors q;
  Rotations rotations;
};

void evd(Work *work) {
  Scratch scratch;
  Eigensolver solver(scratch, work->task.operands[A].rows, has(*work, V));
  each_group(*work, scratch, [&](const Group &group) {
    group.load(A, solver.a);
    conjugate(solver.a, work->task.options.conjugate);
    solver.store(group, group.finish_info(solver.decompose()));
  });
}

// With b = L L^H, the eigensystem is that of L^-1 a L^-H. A thread factors a shared b once.
void gvd(Work *work) {
  const int n = work->task.operands[A].rows;
  const bool is_conjugate = work->task.options.conjugate;
  Scratch scratch;
  Eigensolver solver(scratch, n, has(*work, V));
  const Tile a = solver.a, l = new_tile(scratch, n, n);
  bool is_factored = false;
  Real of_b = {};
  each_group(*work, scratch, [&](const Group &group) {
    if (!is_factored) group.load(B, l), conjugate(l, is_conjugate), of_b = factor_cholesky(l);
    is_factored = work->task.operands[B].batch_stride == 0;
    group.load(A, a);
    conjugate(a, is_conjugate);
    make_hermitian(a);
    solve_lower<false>(l, a);
    take_adjoint(a);
    solve_lower<false>(l, a);
    const Real codes = solver.decompose();
    if (group.has(V)) solve_upper<false>(l, a);
    solver.store(group, group.finish_info(select(of_b != 0, of_b, codes)));
  });
}

// Replaces eigenvalues by their function. Returns the lanes in which either is not finite.
INLINE Mask apply_function(const Options &f, const Power &power, int n, Real *values) {
  Real largest = values[0];
  for (int i = 1; i < n; ++i) largest = maximum(values[i], largest);
  const Real forgiven = is_root(f) ? -ROOT_OF_EPSILON * largest : Real{};
  Bits found = {};
  for (int i = 0; i < n; ++i) {
    found |= nan_bits(values[i]);
    Real x = maximum(splat(f.floor), values[i]);
    x = select((x < 0) & (x > forgiven), Real{}, x);
    values[i] = f.kind == 'E' ? exp(x) : f.kind == 'L' ? log(x) : power(x);
    found |= nan_bits(values[i]);
  }
  return is_nan(found);
}

void funm(Work *work) {
  const int n = work->task.operands[A].rows;
  const Power power(work->task.options.p);
  Scratch scratch;
  Eigensolver solver(scratch, n, true);
  const Tile v = solver.a, x = new_tile(scratch, n, n), panel = new_tile(scratch, n, BLOCK);
  Real *const values = scratch.take<Real>(n);
  each_group(*work, scratch, [&](const Group &group) {
    group.load(A, v);
    conjugate(v, work->task.options.conjugate);
    const Real codes = solver.decompose();
    for (int i = 0; i < n; ++i) values[i] = solver.w[i] * solver.power;
    const Mask is_outside = apply_function(work->task.options, power, n, values) & (codes == 0);
    const Mask failed = group.finish_info(select(is_outside, splat(OUTSIDE_DOMAIN), codes));
    set_zero(x);
    for (int first = 0; first < n; first += BLOCK) {
      const Tile right = panel.columns(0, min(BLOCK, n - first));
      right.each([&](Scalar &value, int k, int j) { value = conj(v(first + j, k)) * -values[k]; });
      subtract_product(x.part(first, first, n - first, right.cols), v.from(first, 0), right);
    }
    make_hermitian(x);
    fill_nan(x, failed);
    group.store(X, x);
    if (group.has(V)) solver.store(group, failed);
  });
}

}  // namespace
