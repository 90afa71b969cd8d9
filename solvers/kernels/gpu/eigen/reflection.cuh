// The reflector of one step of the reduction to a real tridiagonal matrix.

#include "householder/reflector.cuh"

// The matrix has been scaled so that its largest entry is near 1. Nothing can overflow, and a tail
// whose squares might underflow is far below the rounding of the rest, so it is dropped.
DEVICE Reflector reflector_or_identity(Scalar alpha, Real tail_squares) {
  const bool needed = tail_squares + imag(alpha) * imag(alpha) > SAFE_SQUARES;
  const Reflector h = make_reflector(alpha, tail_squares);
  return {needed ? h.beta : real(alpha), needed ? h.tau : Scalar(0), needed ? h.scale : Scalar(0)};
}
