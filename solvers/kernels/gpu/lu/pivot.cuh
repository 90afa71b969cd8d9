// Dividing by pivots, and turning them into failure codes.

#pragma once
#include "include/batch.cuh"
#include "include/divisor.cuh"

namespace lu {

// Below a zero pivot there are only zeros, and LAPACK leaves them as they are.
DEVICE Divisor pivot_divisor(Scalar pivot) {
  Divisor divisor(pivot);
  if (pivot == Scalar(0)) divisor.inverse = 0;
  return divisor;
}

// A fault is a failure code in a form that can be gathered by a maximum: NaN or Inf outranks a
// zero pivot, and an earlier zero pivot a later one.
//
// The pivots of a square matrix tell whether it was finite. A NaN or Inf stays one under every
// update. It spreads along its row as a multiplier and down its column as part of U, so it meets
// the diagonal.
constexpr int NO_FAULT = 0, FAULT_NOT_FINITE = 1 << 30;

DEVICE int entry_fault(Scalar x) { return is_finite(x) ? NO_FAULT : FAULT_NOT_FINITE; }
DEVICE int pivot_fault(Scalar pivot, int k) {
  return pivot == Scalar(0) ? FAULT_NOT_FINITE - (k + 1) : entry_fault(pivot);
}
DEVICE int failure_code(int fault) {
  return fault == NO_FAULT ? 0 : fault == FAULT_NOT_FINITE ? NOT_FINITE : FAULT_NOT_FINITE - fault;
}

}  // namespace lu
