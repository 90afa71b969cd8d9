// Folding a block of rows into a running triangle, one Householder reflection a column.
//
// The reflection for column j acts on row j of the triangle and on the block, and then negates
// that row. So the diagonal stays real and is never negative, and there is no sign to choose. The
// block's column itself serves as the reflector's tail, unscaled.

#include "include/newton.cuh"

template <int N> DEVICE Real sum_of_squares(const Scalar (&x)[N]) {
  Real sums[2] = {};
#pragma unroll
  for (int i = 0; i < N; ++i) sums[i % 2] += abs_squared(x[i]);
  return sums[0] + sums[1];
}

// x^H y, as CHAINS sums that do not wait for each other.
template <int CHAINS = 1, int N> DEVICE Scalar dot(const Scalar (&x)[N], const Scalar (&y)[N]) {
  Scalar sums[CHAINS];
#pragma unroll
  for (int i = 0; i < N; ++i)
    sums[i % CHAINS] = i < CHAINS ? conj(x[i]) * y[i] : mul_add(conj(x[i]), y[i], sums[i % CHAINS]);
#pragma unroll
  for (int i = 1; i < smaller(CHAINS, N); ++i) sums[0] += sums[i];
  return sums[0];
}

template <int N> DEVICE void subtract(Scalar (&y)[N], const Scalar (&x)[N], Scalar times) {
#pragma unroll
  for (int i = 0; i < N; ++i) y[i] = mul_add(x[i], -times, y[i]);
}

template <int N> DEVICE void scale(Scalar (&x)[N], Real factor) {
#pragma unroll
  for (int i = 0; i < N; ++i) x[i] *= factor;
}

// I - gain v v^H, with v = (lead, tail).
struct alignas(2 * sizeof(Real)) Reflection {
  Real lead, gain;
};

// A column (head, tail) whose squared norm is below TINY_SQUARES is first multiplied by TINY_LIFT,
// which leaves its reflection as it is. One whose norm is not even a normal number counts as zero.
constexpr Real TINY_SQUARES = IS_DOUBLE ? 0x1p-512 : 0x1p-60;
constexpr Real TINY_LIFT = IS_DOUBLE ? 0x1p600 : 0x1p76;
constexpr Real ZERO_SQUARES = (SMALLEST_NORMAL * TINY_LIFT) * (SMALLEST_NORMAL * TINY_LIFT);

// The reflection that takes (head, tail) to (norm, 0), given the squares of the whole column.
DEVICE Reflection reflect(Real head, Real squares, Real &norm) {
  norm = square_root(squares);
  return {head + norm, reciprocal(fma(head, norm, squares))};
}

// The same for a column that may be zero, and may have been lifted.
DEVICE Reflection reflect(Real head, Real squares, Real &norm, bool is_lifted) {
  const Reflection h = reflect(head, squares, norm);
  const bool is_zero = squares < ZERO_SQUARES;
  norm = is_zero ? 0 : is_lifted ? norm * (1 / TINY_LIFT) : norm;
  return {is_zero ? 0 : h.lead, is_zero ? 0 : h.gain};
}
