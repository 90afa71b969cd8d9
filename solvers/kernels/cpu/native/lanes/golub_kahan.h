// The singular values of a square matrix by Golub and Kahan's method.
//
// Reflectors reduce M to a real bidiagonal matrix, which the implicit QR iteration diagonalises.
// As in implicit_qr.h, a sweep runs over the union of the lanes' blocks, and outside its own block
// a lane rotates by exactly the identity.

#pragma once

#include "householder.h"
#include "implicit_qr.h"

namespace {

template <class T> INLINE void rotate(T &x, T &y, Real cosine, Real sine) {
  const T old = x;
  x = old * cosine + y * sine, y = y * cosine - old * sine;
}

// The rotations of columns, and of rows, (first, first + 1) to (last - 1, last).
struct Sweep {
  int first, last;
  Givens *right, *left;
};

class GolubKahan {
 public:
  INLINE GolubKahan(Scratch &scratch, Tile m)
      : m(m),
        d(scratch.take<Real>(m.cols)),
        left(scratch, m, m.cols),
        right(scratch, m.from(0, 1).transposed(), max(m.cols - 1, 0)),
        e(scratch.take<Real>(m.cols)) {}

  const Tile m;
  // The singular values, in no order and with either sign.
  Real *const d;
  const Reflectors left, right;

  // xGEBD2. The right reflectors act on M^T, so they are LAPACK's conjugated. m must be finite.
  NOINLINE void bidiagonalise() {
    const int k = m.rows;
    Real largest = {};
    for (int j = 0; j < k; ++j) {
      left.tau[j] = make_reflector(m.part(j, j, k - j, 1));
      reflect<true, false>(left, j, m.from(0, j + 1));
      if (j + 1 < k) {
        right.tau[j] = make_reflector(right.h.part(j, j, k - j - 1, 1));
        reflect<true, false, true>(right, j, right.h.from(0, j + 1));
      }
      d[j] = real(m(j, j)), e[j] = j + 1 < k ? real(m(j, j + 1)) : Real{};
      largest = maximum(maximum(absolute(d[j]), absolute(e[j])), largest);
    }
    power = power_near(largest);
    for (int j = 0; j < k; ++j) d[j] *= inverse_of_power(power), e[j] *= inverse_of_power(power);
  }

  // new_sweep(first, last) gives the room for a sweep. Returns the lanes that have not converged.
  template <class NewSweep> INLINE Mask diagonalise(int most_sweeps, NewSweep new_sweep) const {
    for (int last = m.rows - 1;; --most_sweeps) {
      const Block block = find_block(last);
      const Mask is_unfinished = block.last > 0;
      if (!any(is_unfinished) || most_sweeps == 0) {
        for (int i = 0; i < m.rows; ++i) d[i] *= power;
        return is_unfinished;
      }
      int first = 0;
      while (!any(block.last == splat(last))) --last;
      while (!any(is_unfinished & (block.first == splat(first)))) ++first;
      chase_bulge(block, new_sweep(first, last));
    }
  }

 private:
  // A lane's rows first..last, inclusive, and the shifted entry that gives its first rotation.
  struct Block {
    Real first, last, head;
  };

  // Sets negligible entries to zero, and finds the last unreduced block. The shift is the smaller
  // singular value of its last 2 x 2 corner. A zero on the diagonal would stop the bulge before it
  // gets there, so such a block has no shift, which moves the zero out of the block.
  INLINE Block find_block(int end) const {
    constexpr Number NEGLIGIBLE = EPSILON / 2;
    Real first = {}, last = {}, start = {}, row = {}, top = d[0], head = splat(1);
    Real above = {}, beside = splat(1), corner = {};
    Mask run_has_zero = {}, has_zero = {};
    for (int i = 0; i < end; ++i) {
      const Real neighbours = absolute(d[i]) + absolute(d[i + 1]);
      const Mask is_kept = absolute(e[i]) > maximum(neighbours * EPSILON, splat(NEGLIGIBLE));
      const Mask is_zero = is_kept & (absolute(d[i]) <= NEGLIGIBLE);
      e[i] = select(is_kept, e[i], Real{}), d[i] = select(is_zero, Real{}, d[i]);
      top = select(row == start, d[i], top);
      row += 1;
      start = select(is_kept, start, row);
      run_has_zero = is_kept & (run_has_zero | is_zero);
      has_zero = run_has_zero | (has_zero & ~is_kept);
      first = select(is_kept, start, first), last = select(is_kept, row, last);
      head = select(is_kept, top, head), beside = select(is_kept, e[i], beside);
      above = select(is_kept, absolute(d[i]), above);
      corner = select(is_kept, absolute(d[i + 1]), corner);
    }
    // This is head^2 - shift^2, from differences. The shift itself would round to the head where
    // two values are a few eps apart, and the sweeps would then only exchange them.
    const Real half_gap = ((above - corner) * (above + corner) - beside * beside) / 2;
    const Real product = (above * beside) * (above * beside);
    const Real sum = sqrt(add_square(half_gap, product)) + absolute(half_gap);
    const Real drop = select(half_gap > 0, product / sum, sum) - beside * beside;
    return {first, last, select(has_zero, head, ((head - corner) * (head + corner) + drop) / head)};
  }

  INLINE void chase_bulge(Block block, Sweep sweep) const {
    Real row = splat(sweep.first), above = {}, bulge = {};
    Real diagonal = d[sweep.first], beside = e[sweep.first];
    for (int i = sweep.first; i < sweep.last; ++i, row += 1) {
      const Mask starts = row == block.first, is_inside = (row >= block.first) & (row < block.last);
      Real f = select(starts, block.head, above), next = d[i + 1];
      const Givens right = make_givens(f, select(starts, beside, bulge), is_inside);
      if (i > sweep.first) e[i - 1] = select(starts, above, f);
      rotate(diagonal, beside, right.cosine, right.sine);
      const Givens left = make_givens(diagonal, right.sine * next, is_inside);
      next *= right.cosine;
      rotate(beside, next, left.cosine, left.sine);
      d[i] = diagonal, sweep.right[i - sweep.first] = right, sweep.left[i - sweep.first] = left;
      above = beside, diagonal = next;
      bulge = left.sine * e[i + 1], beside = left.cosine * e[i + 1];
    }
    d[sweep.last] = diagonal, e[sweep.last - 1] = above;
  }

  Real *const e;
  // The iteration works on d and e divided by this, which brings their largest entry near 1.
  Real power;
};

}  // namespace
