// Updating a triangular factor R with a further block of rows, as LAPACK's xTPQRT does.
//
// The reflection for column j acts on row j of the triangle and on the block, and then negates that
// row. So the diagonal stays real and is never negative, and there is no sign to choose. The
// block's column itself serves as the reflector's tail, unscaled. These are not LAPACK's
// reflectors, so the tree of blocked_qr/, whose Q the caller sees, cannot share this one's leaves.

#pragma once
#include "include/newton.cuh"

namespace least_squares {

// I - gain v v^H, with v = (lead, tail).
struct alignas(2 * sizeof(Real)) Reflection {
  Real lead, gain;
};

// A column (head, tail) whose squared norm is below TINY_SQUARES is first multiplied by TINY_SCALE,
// which leaves its reflection as it is. One whose norm is not even a normal number counts as zero.
constexpr Real TINY_SQUARES = IS_DOUBLE ? 0x1p-512 : 0x1p-60;
constexpr Real TINY_SCALE = IS_DOUBLE ? 0x1p600 : 0x1p76;
constexpr Real ZERO_SQUARES = (SMALLEST_NORMAL * TINY_SCALE) * (SMALLEST_NORMAL * TINY_SCALE);

// The reflection that takes (head, tail) to (norm, 0), given the squares of the whole column.
DEVICE Reflection reflect(Real head, Real squares, Real &norm) {
  norm = square_root(squares);
  return {head + norm, reciprocal(fma(head, norm, squares))};
}

// The same for a column that may be zero, and may have been scaled up.
DEVICE Reflection reflect(Real head, Real squares, Real &norm, bool is_scaled_up) {
  const Reflection h = reflect(head, squares, norm);
  const bool is_zero = squares < ZERO_SQUARES;
  norm = is_zero ? 0 : is_scaled_up ? norm * (1 / TINY_SCALE) : norm;
  return {is_zero ? 0 : h.lead, is_zero ? 0 : h.gain};
}

}  // namespace least_squares
