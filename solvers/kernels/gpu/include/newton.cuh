// The hardware's approximations, each with the Newton step that makes it as good as a division or
// a square root. They are for normal numbers, and not finite for zero.

#pragma once
#include "include/range.cuh"

DEVICE Real reciprocal(Real x) {
  const Real r = rough_reciprocal(x);
  return IS_DOUBLE ? r : fma(fma(-x, r, Real(1)), r, r);
}

DEVICE Real inverse_root(Real x) {
  const Real r = rough_rsqrt(x);
  return IS_DOUBLE ? r : fma(fma(-x * r, r, Real(1)), r / 2, r);
}

DEVICE Real square_root(Real x) {
  const Real inverse = rough_rsqrt(x), root = x * inverse;
  return fma(fma(-root, root, x), inverse / 2, root);
}
