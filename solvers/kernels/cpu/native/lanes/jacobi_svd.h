// The SVD of a small square matrix by one-sided Jacobi, and the pseudo-inverse that it gives.
//
// Rotations J make the rows of M orthogonal: J M = S V^H. They are also applied to an identity that
// stands beside M, which so becomes J.

#pragma once

#include "tile.h"

namespace {

class JacobiSvd {
 public:
  JacobiSvd(Scratch &scratch, int k)
      : both(new_tile(scratch, k, 2 * k)),
        m(both.columns(0, k)),
        squares(scratch.take<Real>(k)),
        weights(scratch.take<Real>(k)),
        projected(scratch.take<Scalar>(k)) {}

  const Tile both, m;
  // Of the singular values, in no order.
  Real *const squares;

  // m must be finite, of norm near 1 or zero. Returns the lanes that have not converged.
  OUTLINE Mask decompose(bool with_vectors) const {
    const Tile rows = with_vectors ? both : m;
    rows.from(0, m.cols).each([](Scalar &x, int i, int j) { x = scalar(all(i == j)); });
    // A row below this is far under any cutoff, and leaving it alone keeps the angles in range.
    Real floor = {};
    m.each([&](Scalar x, int, int) { floor = add_square(x, floor); });
    floor *= EPSILON * EPSILON * EPSILON;
    Mask has_turned = ~Mask{};
    for (int sweep = 0; sweep < 40 && any(has_turned); ++sweep) {
      has_turned = Mask{};
      for (int p = 0; p < m.rows; ++p)
        for (int q = p + 1; q < m.rows; ++q) has_turned |= rotate(rows, p, q, floor);
    }
    // A neighbour's rotations are the identity here, but for the signs of zeros.
    rows.each([](Scalar &x, int, int) { x = x + Scalar{}; });
    for (int i = 0; i < m.rows; ++i) squares[i] = Real{};
    m.each([&](Scalar x, int i, int) { squares[i] = add_square(x, squares[i]); });
    return has_turned;
  }

  // Keeps the singular values above rcond times the largest, and returns how many those are.
  Real truncate(Number rcond) const {
    Real largest = {}, rank = {};
    for (int i = 0; i < m.rows; ++i) largest = larger(squares[i], largest);
    for (int i = 0; i < m.rows; ++i) {
      const Mask is_kept = squares[i] > largest * (rcond * rcond);
      weights[i] = select(is_kept, 1 / squares[i], Real{});
      rank += select(is_kept, all(1), Real{});
    }
    return rank;
  }

  // A column becomes pinv(M) times itself. Returns the square of `size` times its part outside
  // M's range.
  OUTLINE Real solve(Tile column, Real size) const {
    const int k = m.rows;
    Real unexplained = {};
    for (int i = 0; i < k; ++i) {
      Scalar sum = {};
      for (int j = 0; j < k; ++j) sum = mul_add(both(i, k + j), column(j, 0), sum);
      unexplained = select(weights[i] == 0, add_square(sum * size, unexplained), unexplained);
      projected[i] = sum * weights[i];
    }
    for (int j = 0; j < k; ++j) {
      Scalar sum = {};
      for (int i = 0; i < k; ++i) sum = conj_mul_add(m(i, j), projected[i], sum);
      column(j, 0) = sum;
    }
    return unexplained;
  }

 private:
  // Returns the lanes in which rows p and q were not yet orthogonal.
  INLINE Mask rotate(Tile rows, int p, int q, Real floor) const {
    Scalar *const x = &rows(p, 0), *const y = &rows(q, 0), overlap = {};
    Real first = {}, second = {};
    for (int j = 0; j < m.cols; ++j) {
      first = add_square(x[j], first), second = add_square(y[j], second);
      overlap = conj_mul_add(y[j], x[j], overlap);
    }
    const Mask counts = smaller(first, second) > floor;
    const Real scale = inverse_of_power(power_near(larger(first, second)));
    first *= scale, second *= scale, overlap = overlap * scale;
    const Real square = add_square(overlap, Real{}), half_gap = (first - second) / 2;
    const Mask turns = counts & (square > first * second * (EPSILON * EPSILON * m.cols));
    if (!any(turns)) return turns;

    const Real side = half_gap + with_sign_of(half_gap, root(add_square(half_gap, square)));
    const Scalar tangent = select(turns, overlap / side, Scalar{});
    const Real cosine = 1 / root(add_square(tangent, all(1)));
    const Scalar sine = tangent * cosine;
    for (int j = 0; j < rows.cols; ++j) {
      const Scalar old = x[j];
      x[j] = mul_add(sine, y[j], old * cosine);
      y[j] = conj_mul_add(-sine, old, y[j] * cosine);
    }
    return turns;
  }

  Real *const weights;
  Scalar *const projected;
};

}  // namespace
