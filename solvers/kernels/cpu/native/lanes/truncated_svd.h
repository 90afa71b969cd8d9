// Solving by the SVD of a square matrix, for least squares at a lost rank.
//
// The singular vectors are never formed. The rotations are recorded and applied to the right-hand
// sides, which takes O(k^2) steps for each.

#pragma once

#include "golub_kahan.h"

namespace {

class TruncatedSvd : public GolubKahan {
 public:
  INLINE TruncatedSvd(Scratch &scratch, int k)
      : GolubKahan(scratch, new_tile(scratch, k, k)), scratch(scratch) {}

  // m must be finite. Returns the lanes that have not converged.
  NOINLINE Mask decompose() {
    const int k = m.rows, most_sweeps = 6 * k + 20;  // About 2 k are usual.
    if (!sweeps) sweeps = scratch.take<Sweep>(most_sweeps);
    if (!rotations) rotations = scratch.take<Givens>(2 * most_sweeps * k);
    if (scratch.failed) return ~Mask{};
    bidiagonalise();
    Givens *next = rotations;
    count = 0;
    return diagonalise(most_sweeps, [&](int first, int last) {
      sweeps[count] = {first, last, next, next + (last - first)};
      next += 2 * (last - first);
      return sweeps[count++];
    });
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
      for (int i = sweep->first; i < sweep->last; ++i)
        rotate_rows(y, i, sweep->left[i - sweep->first], 1);
    y.each([&](Scalar &x, int i, int j) {
      const Mask is_kept = absolute(d[i]) > cutoff;
      residuals[j] = select(is_kept, residuals[j], add_square(x * sizes[j], residuals[j]));
      x = select(is_kept, conj(x) / d[i], Scalar{});
    });
    for (const Sweep *sweep = sweeps + count; sweep-- > sweeps;)
      for (int i = sweep->last - 1; i >= sweep->first; --i)
        rotate_rows(y, i, sweep->right[i - sweep->first], -1);
    for (int j = right.count - 1; j >= 0; --j) reflect<false, false>(right, j, y.from(1, 0));
    // An identity rotation can change the sign of a zero. Adding zero makes every zero positive.
    y.each([](Scalar &x, int, int) { x = conj(x) + Scalar{}; });
  }

 private:
  static INLINE void rotate_rows(Tile y, int i, Givens by, Number sign) {
    for (int j = 0; j < y.cols; ++j) rotate(y(i, j), y(i + 1, j), by.cosine, by.sine * sign);
  }

  Real cutoff;
  // The record of rotations is large, so it is allocated only when a matrix needs the SVD.
  Scratch &scratch;
  Sweep *sweeps = nullptr;
  Givens *rotations = nullptr;
  int count = 0;
};

}  // namespace
