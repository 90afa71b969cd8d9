// An eigenvector of a Schur form, by back substitution that cannot overflow. One thread finds it.

#pragma once
#include "nonsymmetric/schur.cuh"

namespace nonsymmetric {

// A vector of T in row j of a matrix. In a real one, its imaginary part is the next row.
template <class T> struct Row {
  static constexpr bool IS_SPLIT = sizeof(T) > sizeof(Scalar);
  Square matrix;
  int j;

  DEVICE T operator[](int i) const {
    if constexpr (IS_SPLIT) return T(real(matrix(j, i)), real(matrix(j + 1, i)));
    else return matrix(j, i);
  }
  DEVICE void set(int i, T x) const {
    if constexpr (IS_SPLIT) matrix(j, i) = real(x), matrix(j + 1, i) = imag(x);
    else matrix(j, i) = x;
  }
};

template <class T> DEVICE T quotient(T x, T y) { return x * conj(y) / abs_squared(y); }

// Fills x up to its last entry that is not zero. A pivot within rounding of zero is moved away.
template <class T> DEVICE void substitute(Square h, T value, Row<T> x) {
  const int j = x.j, last = j + Row<T>::IS_SPLIT;
  const Real least = larger(EPSILON * abs1(value), NEGLIGIBLE);
  const auto known = [&](int row, int from) {
    T sum = 0;
    for (int k = from; k <= last; ++k) sum = mul_add(h(row, k), x[k], sum);
    return sum;
  };
  const auto solve = [&](int i, T sum, T pivot) {
    x.set(i, -quotient(sum, abs1(pivot) < least ? T(least) : pivot));
    if (abs1(x[i]) < 1024) return;
    const Real scale = power_of_two(-exponent_of(magnitude(x[i])));
    ROLLED(k, i, last + 1) x.set(k, x[k] * scale);
  };

  x.set(j, 1);
  if constexpr (Row<T>::IS_SPLIT) {
    // The real part of the eigenvalue has been rounded, so the difference is formed afresh.
    const T top(real(h(j, j) - h(last, last)) / 2, imag(value));
    const Real scale = power_of_two(-exponent_of(larger(magnitude(top), magnitude(h(last, j)))));
    x.set(j, top * scale), x.set(last, h(last, j) * scale);
  }
  for (int i = j - 1; i >= 0; --i) {
    if (IS_COMPLEX || i == 0 || h(i, i - 1) == Scalar(0)) {
      solve(i, known(i, i + 1), T(h(i, i)) - value);
      continue;
    }
    // A 2 x 2 block, by elimination with the larger entry of its first column.
    const T a = T(h(i - 1, i - 1)) - value, b = h(i - 1, i);
    const T c = h(i, i - 1), d = T(h(i, i)) - value;
    const bool swaps = abs1(c) > abs1(a);
    const int upper = swaps ? i : i - 1, lower = swaps ? i - 1 : i;
    const T pivot = swaps ? c : a, beside = swaps ? d : b;
    const T factor = -quotient(swaps ? a : c, pivot);
    solve(i, mul_add(factor, known(upper, i + 1), known(lower, i + 1)),
          mul_add(factor, beside, swaps ? b : d));
    solve(i - 1, mul_add(beside, x[i], known(upper, i + 1)), pivot);
    --i;
  }
}

// Multiplies by the scaling of a balance, and then gives y unit length and a real largest entry.
template <class T> DEVICE void normalise(Row<T> y, int n, const int *exponent) {
  int most = -(1 << 30), place = 0;
  ROLLED(i, 0, n) {
    if (y[i] != T(0)) most = larger(most, exponent_of(magnitude(y[i])) + exponent[i]);
  }
  Real squares = 0, peak = 0;
  ROLLED(i, 0, n) {
    y.set(i, shifted(y[i], exponent[i] - most));
    const Real square = abs_squared(y[i]);
    squares += square;
    if (square > peak) peak = square, place = i;
  }
  constexpr bool IS_REAL = sizeof(T) == sizeof(Real);
  const T factor = IS_REAL ? T(1 / sqrt(squares)) : conj(y[place]) / sqrt(peak * squares);
  ROLLED(i, 0, n) y.set(i, i == place ? T(real(y[i] * factor)) : y[i] * factor);
}

}  // namespace nonsymmetric
