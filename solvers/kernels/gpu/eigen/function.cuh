// The scalar function that a matrix function applies to eigenvalues. `ScalarFunction`, in
// passes.py, defines it.

#pragma once
#include "include/range.cuh"

namespace eigen {

struct ScalarFunction {
  Index kind;
  double p, floor;

  DEVICE bool is_root() const { return kind == 'P' && p > 0 && Real(p) != rint(Real(p)); }
  // At and below this, the function is constant.
  DEVICE Real least() const { return is_root() ? larger<Real>(floor, 0) : floor; }

  // Without the floor.
  DEVICE Real plain(Real x) const {
    return kind == 'E' ? exp(x) : kind == 'L' ? log(x) : p == 0.5 ? sqrt(x) : pow(x, Real(p));
  }
  DEVICE Real derivative(int order, Real x) const {
    if (kind == 'E') return exp(x);
    Real factor = 1;
    for (int k = kind == 'L'; k < order; ++k) factor *= Real(p) - k;
    return factor == 0 ? 0 : factor * pow(x, Real(p) - order);
  }

  // NaN at an eigenvalue that is not finite.
  DEVICE Real operator()(Real w, Real largest) const {
    constexpr Real ROOT_OF_EPSILON = IS_DOUBLE ? 0x1p-26 : 0x1.6a09e6p-12;
    const Real x = larger<Real>(w, floor);
    return plain(is_root() && x < 0 && -x < ROOT_OF_EPSILON * largest ? 0 : x) + (w - w);
  }
};

}  // namespace eigen
