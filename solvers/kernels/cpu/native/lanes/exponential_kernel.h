// The exponential with one matrix in each lane. A lane whose polynomial is shorter than its
// neighbours' has zeros for the further coefficients, and one that needs fewer squarings waits.

#pragma once

#include "../exponential.h"
#include "elementary.h"
#include "elimination.h"
#include "group.h"

namespace {

// A power of two above the 1-norm, or else above the largest entry, as its exponent.
template <bool IS_NORM> INLINE Real exponent_above(Tile a) {
  Real most = {};
  for (int j = 0; j < a.cols; ++j) {
    Real size = {};
    for (int i = 0; i < a.rows; ++i)
      size = IS_NORM ? size + pivot_size(a(i, j)) : maximum(size, magnitude(a(i, j)));
    most = maximum(size, most);
  }
  return log2_of_power(power_near(most)) + 1;
}

INLINE void negative_product(Tile c, Tile a, Tile b) {
  set_zero(c);
  subtract_product(c, a, b);
}

void expm(Work *work) {
  const int n = work->task.operands[A].rows, leading = n >> work->task.options.halvings;
  Scratch scratch;
  // The square and the cube are held negated.
  const auto square = [&] { return new_tile(scratch, n, n); };
  const Tile a = square(), a2 = square(), a3 = square();
  Tile x = square(), y = square();
  const auto corner = [&](Tile whole) { return whole.part(0, 0, leading, leading); };
  Number coefficients[3 * MOST_BLOCKS + 1];
  for (int k = 0; k <= 3 * MOST_BLOCKS; ++k) coefficients[k] = taylor_coefficient(k);

  each_group(*work, scratch, [&](const Group &group) {
    group.load(A, a);
    const Mask not_finite = is_not_finite(a);
    fill(a, not_finite, Scalar{});
    const Real first = maximum(exponent_above<false>(corner(a)) - (SAFE_EXPONENT + 1), Real{});
    if (UNLIKELY(any(first > 0)))
      a.each([&](Scalar &e, int, int) { e = e * power_of_two(-first); });
    negative_product(a2, a, a), negative_product(a3, a2, a);
    const Real e2 = exponent_above<true>(corner(a2)), e3 = exponent_above<true>(corner(a3));
    const Real growth = maximum(rounded(e2 / 2 + Number(0.25)), rounded((e3 + 1) / 3));
    const Real second = maximum(growth, Real{}), scale = power_of_two(-second);
    a.each([&](Scalar &e, int i, int j) {
      e = e * scale, a2(i, j) = a2(i, j) * (scale * scale);
      a3(i, j) = a3(i, j) * (scale * scale) * -scale;
    });

    const Real spared = leading == n ? minimum(maximum(-growth, Real{}), splat(2)) : Real{};
    const Real degree = 3 * (MOST_BLOCKS - spared);
    const auto c = [&](int k) {
      return select(degree >= Number(k), splat(coefficients[k]), Real{});
    };
    bool is_first = true;
    for (int k = 3 * (MOST_BLOCKS - 1); k >= 0; k -= 3) {
      if (!any(degree > Number(k))) continue;
      const Real c0 = c(k), c1 = c(k + 1), c2 = c(k + 2);
      y.each([&](Scalar &e, int i, int j) { e = a(i, j) * c1 - a2(i, j) * c2; });
      y.diagonal().each([&](Scalar &e, int, int) { e += scalar(c0); });
      const Scalar c3 = scalar(c(k + 3));
      if (is_first) y.each([&](Scalar &e, int i, int j) { e = mul_sub(a3(i, j), c3, e); });
      else subtract_product(y, a3, x);
      const Tile old = x;
      x = y, y = old, is_first = false;
    }
    for (Real left = first + second; any(left > 0); left -= 1) {
      negative_product(y, x, x);
      x.each([&](Scalar &e, int i, int j) { e = select(left > 0, -y(i, j), e); });
    }

    const Real codes = select(is_not_finite(x), splat(OUTSIDE_DOMAIN), Real{});
    const Mask failed = group.finish_info(select(not_finite, splat(NOT_FINITE), codes));
    group.store_result(X, x, failed);
  });
}

}  // namespace
