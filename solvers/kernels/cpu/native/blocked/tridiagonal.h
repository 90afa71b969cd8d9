// Householder reduction to tridiagonal form for n up to 1024, with one pass over the matrix for
// each reflector: one step's update A - v y^T - y v^T is made during the next step's product A u.
//
// The matrix is padded with zeros to whole vectors. We keep its lower triangle, and both triangles
// of the diagonal blocks of one vector's size. Since v, y and u are zero in the finished rows, no
// loop has to handle a partial vector.

#pragma once

#include "gemm.h"

namespace {

class Tridiagonaliser {
 public:
  Tridiagonaliser(Scratch &scratch, Index n)
      : padded(new_matrix<Number>(scratch, whole_vectors(n), whole_vectors(n))),
        vectors(new_matrix<Number>(scratch, padded.rows, 4)),
        n(n) {}

  Matrix matrix() const { return elements(padded.part(0, 0, n, n)); }

  // xSYTRD of the lower triangle, whose largest entry is near 1.
  void operator()(Number *d, Number *e, Number *tau) const {
    const Reals a = padded;
    const Index size = a.rows;
    fill(elements(a.from(n, 0)), ZERO), fill(elements(a.from(0, n)), ZERO);
    for (Index j = 0; j < n; ++j)
      for (Index i = j / WIDTH * WIDTH; i < j; ++i) a(i, j) = a(j, i);
    fill(elements(vectors), ZERO);
    Number *v = &vectors(0, 0), *y = &vectors(0, 1), *u = &vectors(0, 2), *z = &vectors(0, 3);

    for (Index k = 0; k < n; ++k) {
      Number *const column = &a(0, k);
      const Number v_k = v[k], y_k = y[k];
      _Pragma("omp simd") for (Index i = k; i < size; ++i) column[i] -= v[i] * y_k + y[i] * v_k;
      d[k] = column[k], v[k] = y[k] = 0;
      if (k + 1 == n) break;
      tau[k] = make_reflector(column + k + 1, n - k - 1);
      e[k] = column[k + 1];
      memset(u, 0, (k + 1) * sizeof(Number)), memset(z, 0, size * sizeof(Number));
      memcpy(u + k + 1, column + k + 1, (size - k - 1) * sizeof(Number));
      u[k + 1] = 1;
      for (Index j = (k + 1) / COLUMNS * COLUMNS; j < n; j += COLUMNS)
        update_and_multiply(j, v, y, u, z);
      memset(z, 0, (k + 1) * sizeof(Number));
      const Number scale = tau[k], half = scale * dot(z, u, size) / 2;
      _Pragma("omp simd") for (Index i = k + 1; i < size; ++i)
        v[i] = u[i], y[i] = scale * (z[i] - half * u[i]);
    }
  }

 private:
  static constexpr int COLUMNS = TILE_ROWS / 2;

  // A tail whose squares would underflow is negligible beside entries near 1.
  static Number make_reflector(Number *x, Index length) {
    const Number alpha = x[0], squares = dot(x + 1, x + 1, length - 1);
    if (squares < SMALLEST_NORMAL / EPSILON) return 0;
    const Number beta = -copysign(sqrt(alpha * alpha + squares), alpha), scale = 1 / (alpha - beta);
    _Pragma("omp simd") for (Index i = 1; i < length; ++i) x[i] *= scale;
    x[0] = beta;
    return (beta - alpha) / beta;
  }

  INLINE void update_and_multiply(Index j, const Number *v, const Number *y, const Number *u,
                                  Number *z) const {
    Number *const columns = &padded(0, j), v_j[COLUMNS], y_j[COLUMNS], u_j[COLUMNS];
    const Index col_stride = padded.col_stride, size = padded.rows;
    Vector sums[COLUMNS];
    UNROLLED for (int c = 0; c < COLUMNS; ++c)
      v_j[c] = v[j + c], y_j[c] = y[j + c], u_j[c] = u[j + c], sums[c] = Vector{};
    const auto pass = [&](Index i, bool is_mirrored) __attribute__((always_inline)) {
      const Vector v_i = VECTOR_AT(v + i), y_i = VECTOR_AT(y + i), u_i = VECTOR_AT(u + i);
      Vector z_i = VECTOR_AT(z + i);
      UNROLLED for (int c = 0; c < COLUMNS; ++c) {
        const Vector x = VECTOR_AT(columns + c * col_stride + i) - v_i * y_j[c] - y_i * v_j[c];
        VECTOR_AT(columns + c * col_stride + i) = x;
        sums[c] += x * u_i, z_i += x * u_j[c];
      }
      if (is_mirrored) VECTOR_AT(z + i) = z_i;
    };
    const Index top = j / WIDTH * WIDTH;
    pass(top, false);
    for (Index i = top + WIDTH; i < size; i += WIDTH) pass(i, true);
    UNROLLED for (int c = 0; c < COLUMNS; ++c) z[j + c] += total(sums[c]);
  }

  const Reals padded, vectors;
  const Index n;
};

}  // namespace
