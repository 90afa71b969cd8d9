// Arithmetic on vectors in one thread's registers.

#pragma once
#include "include/scalar.cuh"

template <int N> DEVICE Real sum_of_squares(const Scalar (&x)[N]) {
  Real sums[2] = {};
  UNROLLED(i, 0, N) sums[i % 2] += abs_squared(x[i]);
  return sums[0] + sums[1];
}

// x^H y, as CHAINS sums that do not wait for each other.
template <int CHAINS = 1, int N> DEVICE Scalar dot(const Scalar (&x)[N], const Scalar (&y)[N]) {
  Scalar sums[CHAINS];
  UNROLLED(i, 0, N)
    sums[i % CHAINS] = i < CHAINS ? conj(x[i]) * y[i] : mul_add(conj(x[i]), y[i], sums[i % CHAINS]);
  UNROLLED(i, 1, smaller(CHAINS, N)) sums[0] += sums[i];
  return sums[0];
}

template <int N> DEVICE void subtract(Scalar (&y)[N], const Scalar (&x)[N], Scalar times) {
  UNROLLED(i, 0, N) y[i] = mul_add(x[i], -times, y[i]);
}

template <int N> DEVICE void scale(Scalar (&x)[N], Real factor) {
  UNROLLED(i, 0, N) x[i] *= factor;
}

// The sum of term(i) for COUNT values of i, in pairs, so that few additions wait for each other.
template <int COUNT, int FIRST = 0, class Term> DEVICE auto tree_sum(Term term) {
  constexpr int HALF = COUNT / 2;
  if constexpr (COUNT == 1) return term(FIRST);
  else return tree_sum<HALF, FIRST>(term) + tree_sum<COUNT - HALF, FIRST + HALF>(term);
}
