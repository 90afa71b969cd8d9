// xHETD2: reduces a Hermitian matrix, given by its lower triangle, to tridiagonal form.

#pragma once

#include "householder.h"

namespace {

// Adds to y = A v the terms of ROWS rows of the lower triangle, and of their mirror image.
template <int ROWS> INLINE void multiply_rows(Tile a, int i, const Scalar *v, Scalar *y) {
  const Scalar *const row = &a(i, 0);
  Scalar sums[ROWS], own[ROWS];
  UNROLLED for (int r = 0; r < ROWS; ++r)
    own[r] = v[i + r], sums[r] = own[r] * real(row[r * a.row_stride + i + r]);
  for (int j = 0; j < i; ++j) {
    Scalar mirrored = y[j];
    UNROLLED for (int r = 0; r < ROWS; ++r) {
      const Scalar element = row[r * a.row_stride + j];
      sums[r] = mul_add(element, v[j], sums[r]);
      mirrored = conj_mul_add(element, own[r], mirrored);
    }
    y[j] = mirrored;
  }
  UNROLLED for (int r = 1; r < ROWS; ++r) {
    UNROLLED for (int c = 0; c < r; ++c) {
      const Scalar element = row[r * a.row_stride + i + c];
      sums[r] = mul_add(element, own[c], sums[r]);
      sums[c] = conj_mul_add(element, own[r], sums[c]);
    }
  }
  UNROLLED for (int r = 0; r < ROWS; ++r) y[i + r] = sums[r];
}

// Subtracts v y^H + y v^H from ROWS rows of the lower triangle, and from part of the upper one.
template <int ROWS> INLINE void update_rows(Tile a, int i, const Scalar *v, const Scalar *y) {
  Scalar *const row = &a(i, 0);
  Scalar own_v[ROWS], own_y[ROWS];
  UNROLLED for (int r = 0; r < ROWS; ++r) own_v[r] = -v[i + r], own_y[r] = -y[i + r];
  for (int j = 0; j < i + ROWS; ++j) {
    const Scalar v_j = v[j], y_j = y[j];
    UNROLLED for (int r = 0; r < ROWS; ++r) {
      Scalar &element = row[r * a.row_stride + j];
      element = conj_mul_add(y_j, own_v[r], conj_mul_add(v_j, own_y[r], element));
    }
  }
}

// A becomes H^H A H. That is A - v y^H - y v^H, with y = tau A v less half its projection on v.
INLINE void reflect_both_sides(Tile a, Scalar tau, const Scalar *v, Scalar *y) {
  const int n = a.rows, odd = n % BLOCK;
  for (int i = 0; i < odd; ++i) multiply_rows<1>(a, i, v, y);
  for (int i = odd; i < n; i += BLOCK) multiply_rows<BLOCK>(a, i, v, y);
  Scalar overlap = {};
  for (int i = 0; i < n; ++i) overlap = conj_mul_add(y[i], v[i], overlap), y[i] = tau * y[i];
  const Real half = add_square(tau, Real{}) * real(overlap) / 2;
  for (int i = 0; i < n; ++i) y[i] = y[i] - v[i] * half;
  for (int i = 0; i < odd; ++i) update_rows<1>(a, i, v, y);
  for (int i = odd; i < n; i += BLOCK) update_rows<BLOCK>(a, i, v, y);
}

// Leaves the diagonal in d, the real subdiagonal in e, and reflector k below a(k + 1, k).
INLINE void tridiagonalise(Tile a, Real *d, Real *e, Scalar *tau, Scalar *v, Scalar *y) {
  const int n = a.rows;
  for (int k = 0; k + 1 < n; ++k) {
    const Tile column = a.part(k + 1, k, n - k - 1, 1);
    tau[k] = make_reflector(column);
    d[k] = real(a(k, k)), e[k] = real(column(0, 0));
    if (column.rows == 1) break;  // A phase leaves the last diagonal entry as it is.
    v[0] = scalar(splat(1));
    for (int i = 1; i < column.rows; ++i) v[i] = column(i, 0);
    reflect_both_sides(a.from(k + 1, k + 1), tau[k], v, y);
  }
  d[n - 1] = real(a(n - 1, n - 1));
}

// xUNGTR: `q` is the tile's trailing part, into which the reflectors move one column to the right.
INLINE void form_basis(Tile a, const Reflectors &q) {
  for (int i = 1; i < a.rows; ++i) {
    for (int j = i - 1; j > 0; --j) a(i, j) = a(i, j - 1);
    a(i, 0) = a(0, i) = Scalar{};
  }
  a(0, 0) = scalar(splat(1));
  q.find_overlaps();
  form_q(q, q.count);
}

}  // namespace
