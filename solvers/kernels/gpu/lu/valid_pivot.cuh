// The rule for the pivots that a caller passes in. A matrix with an invalid pivot gets NaN.

#pragma once
#include "include/platform.cuh"

namespace lu {

// Whether step k of a square LU of order n may interchange its row with `row`. Both count from 0.
// The last step has only its own row left. Pivots that were counted from 0, as SciPy's and JAX's
// are, always fail there, even if all of them lie in 1..n.
DEVICE bool is_valid_pivot(unsigned row, int k, int n) {
  return k == n - 1 ? row == unsigned(k) : row < unsigned(n);
}

}  // namespace lu
