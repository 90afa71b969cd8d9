// The SVD of a square matrix by Golub and Kahan's method, for every size that the lanes serve.
//
// Reflectors reduce M to a real bidiagonal matrix, which the implicit QR iteration diagonalises.
// The singular vectors are never formed. The rotations are recorded and applied to the right-hand
// sides, which takes O(k^2) steps for each. As in implicit_qr.h, a sweep runs over the union of the
// lanes' blocks, and outside its own block a lane rotates by exactly the identity.

#pragma once

#include "householder.h"
#include "implicit_qr.h"

namespace {

class Svd {
 public:
  INLINE Svd(Scratch &scratch, int k)
      : m(new_tile(scratch, k, k)),
        d(scratch.take<Real>(k)),
        e(scratch.take<Real>(k)),
        left(scratch, m, k),
        right(scratch, m.from(0, 1).transposed(), max(k - 1, 0)),
        scratch(scratch) {}

  const Tile m;
  // The singular values, in no order and with either sign.
  Real *const d;

  // m must be finite. Returns the lanes that have not converged.
  NOINLINE Mask decompose() {
    const int k = m.rows, most_sweeps = 6 * k + 20;  // About 2 k are usual.
    if (!sweeps) sweeps = scratch.take<Sweep>(most_sweeps);
    if (!steps) steps = scratch.take<Step>(most_sweeps * k);
    if (scratch.failed) return ~Mask{};
    const Real power = bidiagonalise();
    Step *next = steps;
    count = 0;
    for (int last = k - 1;; ++count) {
      const Block block = find_block(last);
      const Mask is_unfinished = block.last > 0;
      if (!any(is_unfinished) || count == most_sweeps) {
        for (int i = 0; i < k; ++i) d[i] *= power;
        return is_unfinished;
      }
      int first = 0;
      while (!any(block.last == splat(last))) --last;
      while (!any(is_unfinished & (block.first == splat(first)))) ++first;
      chase_bulge(block, sweeps[count] = {first, last, next});
      next += last - first;
    }
  }

  // Keeps the singular values above rcond times the largest, and returns how many those are.
  Real truncate(Number rcond) {
    Real rank = cutoff = Real{};
    for (int i = 0; i < m.rows; ++i) cutoff = maximum(absolute(d[i]) * rcond, cutoff);
    for (int i = 0; i < m.rows; ++i) rank += select(absolute(d[i]) > cutoff, splat(1), Real{});
    return rank;
  }

  // y becomes pinv(M) y. The part of column j outside the range of M is multiplied by sizes[j], and
  // its square is added to residuals[j].
  NOINLINE void solve(Tile y, const Real *sizes, Real *residuals) const {
    for (int j = 0; j < left.count; ++j) reflect<true, false>(left, j, y);
    for (const Sweep *sweep = sweeps; sweep < sweeps + count; ++sweep)
      for (int i = sweep->first; i < sweep->last; ++i) rotate(y, i, sweep->at(i).left, 1);
    y.each([&](Scalar &x, int i, int j) {
      const Mask is_kept = absolute(d[i]) > cutoff;
      residuals[j] = select(is_kept, residuals[j], add_square(x * sizes[j], residuals[j]));
      x = select(is_kept, conj(x) / d[i], Scalar{});
    });
    for (const Sweep *sweep = sweeps + count; sweep-- > sweeps;)
      for (int i = sweep->last - 1; i >= sweep->first; --i) rotate(y, i, sweep->at(i).right, -1);
    for (int j = right.count - 1; j >= 0; --j) reflect<false, false>(right, j, y.from(1, 0));
    // An identity rotation can change the sign of a zero. Adding zero makes every zero positive.
    y.each([](Scalar &x, int, int) { x = conj(x) + Scalar{}; });
  }

 private:
  struct Step {
    Givens right, left;
  };
  struct Sweep {
    int first, last;
    Step *steps;
    Step &at(int i) const { return steps[i - first]; }
  };
  // A lane's rows first..last, inclusive, and the shifted entry that gives its first rotation.
  struct Block {
    Real first, last, head;
  };

  // xGEBD2. The right reflectors act on M^T, so they are the conjugates of LAPACK's. Returns the
  // power of two by which d and e were divided to bring their largest entry near 1.
  Real bidiagonalise() const {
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
    const Real power = power_near(largest);
    for (int j = 0; j < k; ++j) d[j] *= inverse_of_power(power), e[j] *= inverse_of_power(power);
    return power;
  }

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
    const auto hypot = [&](Real x) { return sqrt(add_square(x, beside * beside)); };
    const Real shift = 2 * above * corner / (hypot(above + corner) + hypot(above - corner));
    return {first, last, select(has_zero, head, (head - shift) * (head + shift) / head)};
  }

  template <class T> static INLINE void rotate(T &x, T &y, Real cosine, Real sine) {
    const T old = x;
    x = old * cosine + y * sine, y = y * cosine - old * sine;
  }

  static INLINE void rotate(Tile y, int i, Givens by, Number sign) {
    for (int j = 0; j < y.cols; ++j) rotate(y(i, j), y(i + 1, j), by.cosine, by.sine * sign);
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
      d[i] = diagonal, sweep.at(i) = {right, left};
      above = beside, diagonal = next;
      bulge = left.sine * e[i + 1], beside = left.cosine * e[i + 1];
    }
    d[sweep.last] = diagonal, e[sweep.last - 1] = above;
  }

  Real *const e, cutoff;
  const Reflectors left, right;
  // The record of rotations is large, so it is allocated only when a matrix needs the SVD.
  Scratch &scratch;
  Sweep *sweeps = nullptr;
  Step *steps = nullptr;
  int count = 0;
};

}  // namespace
