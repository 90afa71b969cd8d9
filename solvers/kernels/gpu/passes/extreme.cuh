// Which diagonals a vendor's routine cannot be trusted to divide by.

#include "lu/pivot.cuh"

// As in passes.py.
constexpr Real LEAST_SAFE = SMALLEST_NORMAL * 1024;

DEVICE bool is_extreme(Scalar x) {
  const Real size = pivot_size(x);
  return size != 0 && !(size >= LEAST_SAFE && size <= 1 / LEAST_SAFE);
}

DEVICE Scalar divided(Scalar x, Scalar y) { return Divisor(y).quotient(x); }

template <class T> DEVICE void exchange(T &x, T &y) {
  const T kept = x;
  x = y, y = kept;
}
