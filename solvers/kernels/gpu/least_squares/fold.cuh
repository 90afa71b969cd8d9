// Folding a block of rows into a running triangle, one Householder reflection a column.
//
// The reflection for column j acts on row j of the triangle and on the block, and then negates
// that row. So the diagonal stays real and is never negative, and there is no sign to choose. The
// block's column itself serves as the reflector's tail, unscaled.

#include "include/group.cuh"
#include "include/range.cuh"

// As good as a division for normal numbers, and not finite for zero.
DEVICE Real reciprocal(Real x) {
  const Real r = rough_reciprocal(x);
  return IS_DOUBLE ? r : fma(fma(-x, r, Real(1)), r, r);
}

DEVICE Real square_root(Real x) {
  const Real inverse = rough_rsqrt(x), root = x * inverse;
  return fma(fma(-root, root, x), inverse / 2, root);
}

template <int N> DEVICE Real sum_of_squares(const Scalar (&x)[N]) {
  Real sums[2] = {};
#pragma unroll
  for (int i = 0; i < N; ++i) sums[i % 2] += abs_squared(x[i]);
  return sums[0] + sums[1];
}

// x^H y
template <int N> DEVICE Scalar dot(const Scalar (&x)[N], const Scalar (&y)[N]) {
  Scalar sum = conj(x[0]) * y[0];
#pragma unroll
  for (int i = 1; i < N; ++i) sum = mul_add(conj(x[i]), y[i], sum);
  return sum;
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

// Turns `pivot` into the norm of (pivot, tail), whose tail is spread over SPAN lanes. A column
// near underflow has its tail scaled up in place, which leaves the reflection as it is. One below
// the smallest normal number counts as zero. Lanes that do not `care` get nonsense, and no change.
template <int SPAN, int N>
DEVICE Reflection reflect(Real &pivot, Scalar (&tail)[N], bool care = true) {
  constexpr Real SMALL = IS_DOUBLE ? 0x1p-512 : 0x1p-60, LIFT = IS_DOUBLE ? 0x1p600 : 0x1p76;
  constexpr Real LEAST = (SMALLEST_NORMAL * LIFT) * (SMALLEST_NORMAL * LIFT);
  const auto reflection = [&](Real squares) {
    const Real head = pivot;
    pivot = square_root(squares);
    return Reflection{head + pivot, reciprocal(fma(head, pivot, squares))};
  };
  Real squares = fma(pivot, pivot, group_sum<SPAN>(sum_of_squares(tail)));
  const bool is_small = care && squares < SMALL;
  if (!any_lane(is_small)) return reflection(squares);

  const Real lift = is_small ? LIFT : 1;
  pivot *= lift;
  scale(tail, lift);
  squares = fma(pivot, pivot, group_sum<SPAN>(sum_of_squares(tail)));
  const Reflection h = reflection(squares);
  pivot = squares < LEAST ? 0 : pivot * (is_small ? 1 / LIFT : 1);
  return squares < LEAST ? Reflection{0, 0} : h;
}

// Columns are first taken as they come. One whose squared norm turns out to lie outside this range
// (NaN does) is scaled by a power of two, and the piece is done again.
DEVICE bool is_moderate(Real squares) {
  constexpr Real MOST = IS_DOUBLE ? 0x1p500 : 0x1p80;
  return (squares > 1 / MOST) & (squares < MOST);
}

// The largest magnitude in a column, read by SPAN lanes. Only zeros give 0.
template <int SPAN> DEVICE int largest_in(const Scalar *column, Index stride, int rows) {
  int largest = 0;
#pragma unroll 1
  for (int i = threadIdx.x % SPAN; i < rows; i += SPAN) {
    const Scalar x = column[i * stride];
    largest = larger(largest, magnitude(x) | (x != Scalar(0)));
  }
  return group_max<SPAN>(largest);
}

DEVICE int exponent_for(int largest) {
  return largest != 0 && is_finite_magnitude(largest) ? exponent_of(largest) : 0;
}

// What a closer look at the suspect columns found.
struct Scaling {
  bool is_finite = true, is_scaled = false;

  DEVICE void note(int largest, bool is_in_matrix) {
    is_finite &= !is_in_matrix || is_finite_magnitude(largest);
    is_scaled |= exponent_for(largest) != 0;
  }
};
