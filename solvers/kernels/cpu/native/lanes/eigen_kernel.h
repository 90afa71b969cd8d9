// eigh and eigvalsh by xHEEV's method with one matrix in each lane, for batches to about 128 x 128.

#pragma once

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

void evd(Work *work) {
  const int n = work->task.operands[A].rows;
  const bool is_conjugate = work->task.options.conjugate;
  Scratch scratch;
  const Tile a = new_tile(scratch, n, n), vectors = a.top(has(*work, V) ? n : 0);
  const Reflectors q(scratch, a.from(1, 1), n - 1);
  Real *const d = scratch.take<Real>(n), *const e = scratch.take<Real>(n);
  Scalar *const v = scratch.take<Scalar>(n), *const y = scratch.take<Scalar>(n);
  Rotations rotations(scratch, vectors);

  each_group(*work, scratch, [&](const Group &group) {
    group.load(A, a);
    conjugate(a, is_conjugate);
    const Normalised input = normalise(a);
    tridiagonalise(a, d, e, q.tau, v, y);
    if (group.has(V)) form_basis(a, q);
    const Real codes = select(diagonalise(d, e, n, rotations), splat(NO_CONVERGENCE), Real{});
    sort(d, n, vectors);
    const Mask failed = group.finish_info(select(input.not_finite, splat(NOT_FINITE), codes));

    // While a neighbour iterates, this lane rotates by the identity, which can change the sign of a
    // zero. Adding zero makes every zero positive.
    const Real scale = select(failed, splat(NOT_A_NUMBER), input.power);
    for (int i = 0; i < n; ++i) d[i] = d[i] * scale + 0;
    group.store(W, as_column(d, n));
    if (!group.has(V)) return;
    const Scalar addend = select(failed, not_a_number(), Scalar{});
    a.each([&](Scalar &x, int, int) { x = x + addend; });
    group.store(V, a);
  });
}

}  // namespace
