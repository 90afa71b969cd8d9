// The exponential, one matrix at a time, for sizes beyond the lanes.

#pragma once

#include "../exponential.h"
#include "routines.h"

namespace {

// Of a column-major matrix, with |re| + |im| for a modulus.
inline Number norm_1(Matrix a) {
  Number most = 0;
  for (Index j = 0; j < a.cols; ++j) {
    const Number *const column = a(0, j).parts;
    Number sums[8] = {};
    Index i = 0;
    for (; i + 8 <= a.rows * PARTS; i += 8)
      UNROLLED for (int k = 0; k < 8; ++k) sums[k] += fabs(column[i + k]);
    for (; i < a.rows * PARTS; ++i) sums[0] += fabs(column[i]);
    for (int k = 1; k < 8; ++k) sums[0] += sums[k];
    most = max(most, sums[0]);
  }
  return most;
}

template <class Products> void expm(Work *work) {
  const Index n = work->task.operands[A].rows, leading = n >> work->task.options.halvings;
  Scratch scratch;
  const Products products(*work, scratch);
  const auto square = [&] { return new_matrix(scratch, n, n); };
  const Matrix a = square(), a2 = square(), a3 = square();
  Matrix x = square(), y = square();
  const auto corner = [&](Matrix whole) { return whole.part(0, 0, leading, leading); };
  const auto exchange = [&](Matrix old) { x = y, y = old; };
  const auto numbers = [](Matrix m, Index j) { return m(0, j).parts; };

  const auto exponentiate = [&] {
    if (!is_finite(a)) return NOT_FINITE;
    const int first = max(exponent_of(largest_of(corner(a))) - SAFE_EXPONENT, 0);
    if (first > 0) scale(a, -first);
    products.multiply(ONE, false, a, a, false, a2), products.multiply(ONE, false, a2, a, false, a3);
    // Each norm is below 2^e. The offsets make the divisions round up.
    const int e2 = max(exponent_of(norm_1(corner(a2))) + 1, -4);
    const int e3 = max(exponent_of(norm_1(corner(a3))) + 1, -6);
    const int growth = max((e2 + 5) / 2, (e3 + 8) / 3) - 2, second = max(growth, 0);
    if (second > 0) scale(a, -second), scale(a2, -2 * second), scale(a3, -3 * second);

    const int last = 3 * (MOST_BLOCKS - 1 + (leading == n ? min(growth, 0) : 0));
    for (int k = last; k >= 0; k -= 3) {
      const Number c1 = taylor_coefficient(k + 1), c2 = taylor_coefficient(k + 2);
      const Number c3 = k == last ? taylor_coefficient(k + 3) : 0, c0 = taylor_coefficient(k);
      for (Index j = 0; j < n; ++j) {
        const Number *one = numbers(a, j), *two = numbers(a2, j), *three = numbers(a3, j);
        Number *const sum = numbers(y, j);
        _Pragma("omp simd") for (Index i = 0; i < n * PARTS; ++i)
          sum[i] = c3 * three[i] + c2 * two[i] + c1 * one[i];
        sum[j * PARTS] += c0;
      }
      if (k < last) products.multiply(ONE, false, a3, x, true, y);
      exchange(x);
    }
    for (int step = 0; step < first + second; ++step)
      products.multiply(ONE, false, x, x, false, y), exchange(x);
    return is_finite(x) ? 0 : OUTSIDE_DOMAIN;
  };

  // The exponential of the transpose is the transpose, so the copies can go by rows.
  each_matrix(*work, scratch, [&](Index matrix) {
    copy(operand(*work, A, matrix).transposed(), a);
    const Matrix result = operand(*work, X, matrix).transposed();
    finish_info(*work, matrix, exponentiate()) ? fill_nan(result) : copy(x, result);
  });
}

}  // namespace
