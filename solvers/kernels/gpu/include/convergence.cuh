// The failure code of an iteration on a matrix that was first scaled by its largest entry.

#pragma once
#include "include/batch.cuh"
#include "include/range.cuh"

// `largest` is the magnitude of that entry.
DEVICE int iteration_code(int largest, bool converged) {
  return !is_finite_magnitude(largest) ? NOT_FINITE : converged ? 0 : NO_CONVERGENCE;
}
