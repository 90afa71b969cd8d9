// The logarithm, the exponential and powers in every lane at once. The C library's, a lane at a
// time, would take as long as the eigensystem of a 3 x 3 matrix does.

#pragma once

#include "scalar.h"

namespace {

constexpr double LN_2 = 0.6931471805599453;
constexpr Number INFINITE = __builtin_inf();
constexpr int BIAS = EXPONENT_BITS >> (FRACTION_BITS + 1);

// An integer below 2^FRACTION_BITS, when added to this, takes the place of the fraction's bits.
constexpr Number INTEGER_SHIFT = Word(1) << FRACTION_BITS;

INLINE Real log2_of_power(Real power) {
  return Real(Bits(power) >> FRACTION_BITS | Bits(splat(INTEGER_SHIFT))) - (INTEGER_SHIFT + BIAS);
}

// The exponent is rounded, and held to where the power is a normal number.
INLINE Real power_of_two(Real exponent) {
  const Real held = minimum(maximum(exponent, splat(1 - BIAS)), splat(BIAS));
  return Real(Bits(held + (INTEGER_SHIFT + BIAS)) << FRACTION_BITS);
}

// The exponent is any whole number.
template <class T> INLINE T times_power_of_two(T x, Real exponent) {
  const Real half = power_of_two(exponent * Number(0.5));
  return x * half * power_of_two(exponent - log2_of_power(half));
}

// For x from 0.7 to 1.5, as 2 artanh(s), whose series then converges with the powers of 1 / 25.
INLINE Real log_near_one(Real x) {
  constexpr int TERMS = IS_DOUBLE ? 12 : 6;
  const Real s = (x - 1) / (x + 1);
  Real sum = {};
  UNROLLED for (int k = TERMS - 1; k >= 0; --k)
    sum = mul_add(sum, s * s, splat(Number(2) / (2 * k + 1)));
  return s * sum;
}

// To the nearest whole number, if x is below 2^(FRACTION_BITS - 1).
INLINE Real rounded(Real x) { return x + 3 * INTEGER_SHIFT / 2 - 3 * INTEGER_SHIFT / 2; }

// A positive finite number is 2^exponent e^rest, with |rest| at most ln(2) / 2.
struct Logarithm {
  Real exponent, rest;

  INLINE explicit Logarithm(Real x) {
    const Mask is_tiny = x < SMALLEST_NORMAL;
    const Bits one = Bits(splat(1)), bits = Bits(select(is_tiny, x * (1 / EPSILON), x));
    const Bits power = (bits + (one - Bits(splat(0.7071067811865476)))) & EXPONENT_BITS;
    exponent = log2_of_power(Real(power)) - select(is_tiny, splat(FRACTION_BITS), Real{});
    rest = log_near_one(Real(bits - power + one));
  }
};

// 2^twos e^x, for a whole number `twos`.
INLINE Real scaled_exp(Real twos, Real x) {
  // The first part of ln(2) is so short that its multiples are exact.
  constexpr Number HIGH = 0x1.63p-1, LOW = -2.1219444005469058277e-4, FAR = 16 * BIAS;
  x = minimum(splat(FAR), maximum(splat(-FAR), x));
  const Real k = rounded(x * Number(1 / LN_2));
  const Real r = mul_sub(k, splat(LOW), mul_sub(k, splat(HIGH), x));
  constexpr int DEGREE = IS_DOUBLE ? 13 : 7;
  double coefficient = 1;
  UNROLLED for (int i = 2; i <= DEGREE; ++i) coefficient /= i;
  Real sum = {};
  UNROLLED for (int i = DEGREE; i > 0; --i)
    sum = mul_add(sum, r, splat(coefficient)), coefficient *= i;
  return times_power_of_two(mul_add(sum, r, splat(1)), twos + k);
}

// The next three are right wherever the true value is finite, and elsewhere they are not finite.

INLINE Real exp(Real x) { return scaled_exp(Real{}, x); }

INLINE Real log(Real x) {
  const Logarithm parts(x);
  const Real value = mul_add(parts.exponent, splat(LN_2), parts.rest);
  return select((x > 0) & (x < INFINITE), value, splat(NOT_A_NUMBER));
}

class Power {
 public:
  explicit Power(Number p)
      : p(p), head(Real(Bits(splat(p)) & ~Word(0xfff))), is_whole(p == __builtin_rint(p)),
        is_odd(is_whole && p / 2 != __builtin_rint(p / 2)) {}

  // The product of p's head and x's exponent is exact, so the error does not grow with the range.
  INLINE Real operator()(Real x) const {
    if (p == Number(0.5)) return sqrt(x);
    if (p == Number(-0.5)) return 1 / sqrt(x);
    if (p == 0) return splat(1);
    const Logarithm parts(absolute(x));
    const Real leading = head * parts.exponent, twos = rounded(leading);
    const Real fraction = mul_add(p - head, parts.exponent, leading - twos);
    Real value = scaled_exp(twos, mul_add(fraction, splat(LN_2), p * parts.rest));
    if (UNLIKELY(max(p, -p) > HUGE_POWER)) value = exp(p * log(absolute(x)));
    value = select(x == 0, splat(p > 0 ? 0 : INFINITE), is_odd ? with_sign_of(x, value) : value);
    const Mask is_valid = (absolute(x) < INFINITE) & (x >= (is_whole ? -INFINITE : 0));
    return select(is_valid, value, splat(NOT_A_NUMBER));
  }

 private:
  // Beyond this, the two parts of the product could leave the range in opposite directions.
  static constexpr Number HUGE_POWER = 1024;

  const Number p;
  const Real head;
  const bool is_whole, is_odd;
};

}  // namespace
