// The SVD with its vectors, for every shape that the lanes serve.
//
// With t the taller of a and its transpose, t = Q M by QR, unless it is square, and M = L S R^T.
// So a = left S right^T, where nothing is conjugated: `left` is U, and `right` is Vh transposed.

#pragma once

#include "golub_kahan.h"
#include "group.h"

namespace {

class Svd {
 public:
  // `width` is the number of vectors on the long side: 0 for none at all, min(m, n) or max(m, n).
  INLINE Svd(const Task &task, Scratch &scratch, int width)
      : is_wide(task.operands[A].rows < task.operands[A].cols),
        is_hermitian(task.options.hermitian),
        k(min(task.operands[A].rows, task.operands[A].cols)),
        length(max(task.operands[A].rows, task.operands[A].cols)),
        both(new_tile(scratch, width ? 2 * k : k, k)),
        l(both.top(width ? k : 0)),
        r(both.part(k, 0, l.rows, k)),
        t(length > k ? new_tile(scratch, length, k) : both.top(k)),
        ql(length > k && width ? new_tile(scratch, length, width) : l),
        q(scratch, t, k),
        of_r(scratch, r.from(1, 1), k - 1),
        core(scratch, both.top(k)),
        l_rotations(scratch, l),
        r_rotations(scratch, r) {}

  // Stores the failure codes, and returns the lanes that have failed.
  NOINLINE Mask decompose(const Group &group) {
    const Mask not_finite = load(group);
    if (length > k) {
      factor_qr(q);
      core.m.each([&](Scalar &x, int i, int j) { x = i <= j ? t(i, j) : Scalar{}; });
    }
    core.bidiagonalise();
    if (l.rows) form_reflectors();
    const Mask is_unfinished = core.diagonalise(30 * k, [&](int first, int last) {
      return Sweep{first, last, r_rotations.add_sweep(first, last),
                   l_rotations.add_sweep(first, last)};
    });
    l_rotations.apply(), r_rotations.apply();
    order();
    if (length > k && l.rows) {
      set_identity(ql);
      l.each([&](Scalar x, int i, int j) { ql(i, j) = x; });
      multiply_by_q<false>(q, k, ql);
    }
    const Real codes = select(is_unfinished, splat(NO_CONVERGENCE), Real{});
    return group.finish_info(select(not_finite, splat(NOT_FINITE), codes));
  }

  INLINE Tile left() const { return is_wide ? r : ql; }
  INLINE Tile right() const { return is_wide ? ql : r; }
  // Descending, and divided by `power`.
  INLINE Real *values() const { return core.d; }

  const bool is_wide, is_hermitian;
  const int k, length;
  Real power;
  // For a real square matrix with vectors, the lanes in which det(left) det(right) is -1.
  Mask is_reflection = {};

 private:
  // Brings the largest entry near 1. A matrix that is not finite becomes zero, and needs no sweeps.
  INLINE Mask load(const Group &group) {
    group.load(A, is_wide ? t.transposed() : t);
    if (is_hermitian) make_hermitian(t);
    Real largest = {};
    Bits found = {};
    t.each([&](Scalar x, int, int) {
      largest = maximum(magnitude(x), largest), found |= nan_bits(x);
    });
    power = power_near(largest);
    t.each([scale = inverse_of_power(power)](Scalar &x, int, int) { x = x * scale; });
    fill(t, is_nan(found), Scalar{});
    return is_nan(found);
  }

  INLINE void form_reflectors() {
    is_reflection = Mask{};
    for (int j = 0; j < k; ++j) is_reflection ^= ~(core.left.tau[j] == Scalar{});
    for (int j = 0; j + 1 < k; ++j) {
      is_reflection ^= ~((of_r.tau[j] = core.right.tau[j]) == Scalar{});
      for (int i = j + 1; i + 1 < k; ++i) of_r.h(i, j) = core.right.h(i, j);
      r(0, j + 1) = r(j + 1, 0) = Scalar{};
    }
    r(0, 0) = scalar(splat(1));
    if (k > 1) of_r.find_overlaps(), form_q(of_r, k - 1);
    core.left.find_overlaps(), form_q(core.left, k);
  }

  // Makes the values non-negative and descending.
  INLINE void order() {
    Real *const d = core.d;
    for (int j = 0; j < k; ++j) {
      const Mask is_negative = d[j] < 0;
      is_reflection ^= is_negative;
      for (int i = 0; i < l.rows; ++i) l(i, j) = select(is_negative, -l(i, j), l(i, j));
      d[j] = -absolute(d[j]);
    }
    sort(d, k, both.top(2 * l.rows));
    for (int j = 0; j < k; ++j) d[j] = -d[j];
  }

  // L lies above R, so that one exchange of columns sorts both. L takes the place of M.
  const Tile both, l, r;
  const Tile t, ql;
  const Reflectors q, of_r;
  GolubKahan core;
  Rotations l_rotations, r_rotations;
};

}  // namespace
