// Real and complex arithmetic behind one set of names, so that each algorithm is written once.
// The host defines REAL and IS_COMPLEX.

#pragma once
#include "include/platform.cuh"

using Real = REAL;

struct alignas(2 * sizeof(Real)) Complex {
  Real re, im;
  Complex() = default;
  DEVICE constexpr Complex(Real re, Real im = 0) : re(re), im(im) {}
  COPIED_AS_PAIR(Complex, Real)
};

#if IS_COMPLEX
using Scalar = Complex;
#else
using Scalar = Real;
#endif

DEVICE Complex operator-(Complex x) { return {-x.re, -x.im}; }
DEVICE Complex operator+(Complex x, Complex y) { return {x.re + y.re, x.im + y.im}; }
DEVICE Complex operator-(Complex x, Complex y) { return {x.re - y.re, x.im - y.im}; }
DEVICE Complex operator*(Complex x, Real y) { return {x.re * y, x.im * y}; }
DEVICE Complex operator*(Real x, Complex y) { return y * x; }
DEVICE Complex operator/(Complex x, Real y) { return {x.re / y, x.im / y}; }
DEVICE Complex operator*(Complex x, Complex y) {
  return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}
DEVICE bool operator==(Complex x, Complex y) { return x.re == y.re && x.im == y.im; }
DEVICE bool operator!=(Complex x, Complex y) { return !(x == y); }
DEVICE void operator+=(Complex &x, Complex y) { x = x + y; }
DEVICE void operator-=(Complex &x, Complex y) { x = x - y; }
template <class T> DEVICE void operator*=(Complex &x, T y) { x = x * y; }

DEVICE Real real(Real x) { return x; }
DEVICE Real imag(Real) { return 0; }
DEVICE Real conj(Real x) { return x; }
DEVICE Real real(Complex x) { return x.re; }
DEVICE Real imag(Complex x) { return x.im; }
DEVICE Complex conj(Complex x) { return {x.re, -x.im}; }
template <class T> DEVICE T conj_if(bool wanted, T x) { return wanted ? conj(x) : x; }

// x * y + z, in the fewest fused operations.
DEVICE Real mul_add(Real x, Real y, Real z) { return x * y + z; }
DEVICE Complex mul_add(Real x, Complex y, Complex z) { return {x * y.re + z.re, x * y.im + z.im}; }
DEVICE Complex mul_add(Complex x, Complex y, Complex z) {
  return {x.re * y.re + (z.re - x.im * y.im), x.re * y.im + (z.im + x.im * y.re)};
}

DEVICE Real abs_squared(Real x) { return x * x; }
DEVICE Real abs_squared(Complex x) { return x.re * x.re + x.im * x.im; }

DEVICE Complex shuffle(Complex x, int lane, int width = LANES) {
  return {shuffle(x.re, lane, width), shuffle(x.im, lane, width)};
}
DEVICE Complex shuffle_xor(Complex x, int mask) {
  return {shuffle_xor(x.re, mask), shuffle_xor(x.im, mask)};
}

template <class T> DEVICE T plus(T x, T y) { return x + y; }
template <class T> DEVICE constexpr T smaller(T x, T y) { return y < x ? y : x; }
template <class T> DEVICE constexpr T larger(T x, T y) { return x < y ? y : x; }
DEVICE constexpr int ceil_log2(int x) { return x > 1 ? 1 + ceil_log2((x + 1) / 2) : 0; }

// It uses selects, because a branch or an index would move an array out of the registers.
template <class T> DEVICE void swap_if(bool wanted, T &x, T &y) {
  const T old = x;
  x = wanted ? y : x;
  y = wanted ? old : y;
}
