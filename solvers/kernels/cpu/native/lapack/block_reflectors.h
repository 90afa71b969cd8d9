// Householder QR by panels, each applied as I - V T V^H in three matrix products.
//
// xGEQRF, xORGQR and xORMQR do the last 128 columns without blocks, and each finds T anew. Here
// LAPACK's recursive xGEQRT3 gives T with the panel, and with V written out xGEMM does the rest.

#pragma once

#include "routines.h"

namespace {

class Reflectors {
 public:
  // They lie below the diagonal of h, and will be applied to at most `widest` columns at a time.
  Reflectors(const Lapack &lapack, Scratch &scratch, Matrix h, Index count, Index widest)
      : h(h),
        count(count),
        lapack(lapack),
        width(min<Index>(count, count < 384 ? 32 : 64)),
        t(new_matrix(scratch, width, count)),
        v(new_matrix(scratch, h.rows, width)),
        products(new_matrix(scratch, width, widest)),
        weights(new_matrix(scratch, width, widest)) {}

  const Matrix h;
  const Index count;

  Element tau(Index j) const { return t(j % width, j); }

  // xGEQRF of h.
  void factor() const {
    for (Index j = 0; j < count; j += width) {
      const Matrix triangle = triangle_at(j);
      const Index rows = h.rows - j;
      lapack.checked(GEQRT3, rows, triangle.cols, &h(j, j), h.across, triangle.data, t.across);
      clear_below_diagonal(triangle);
      apply_panel(j, true, h.from(j, j + triangle.cols));
    }
  }

  // For reflectors that were made elsewhere. T follows from V^H V, a column at a time. This is
  // xLARFT, which would wake the BLAS's threads.
  void adopt(Matrix tau) const {
    for (Index first = 0; first < count; first += width) {
      const Matrix triangle = triangle_at(first), panel = unpack(first);
      lapack.multiply(ONE, true, panel, panel, false, triangle);
      for (Index j = 0; j < triangle.cols; ++j) {
        const Element own = tau(first + j, 0);
        for (Index k = 0; k < j; ++k) {
          const Element weight = mul_add(own * -1, triangle(k, j), ZERO);
          triangle(k, j) = ZERO;
          for (Index i = 0; i <= k; ++i)
            triangle(i, j) = mul_add(triangle(i, k), weight, triangle(i, j));
        }
        triangle(j, j) = own;
      }
      clear_below_diagonal(triangle);
    }
  }

  // x becomes Q x, or Q^H x.
  void multiply(bool is_adjoint, Matrix x) const {
    for (Index step = 0; step < count; step += width) {
      const Index j = is_adjoint ? step : last_panel() - step;
      apply_panel(j, is_adjoint, x.from(j, 0));
    }
  }

  // The first columns of Q, in a matrix that starts where h does.
  void form(Matrix q) const {
    set_identity(q, count, q.cols);
    for (Index j = last_panel(); j >= 0; j -= width) {
      const Matrix panel = unpack(j);
      set_identity(q, j, j + panel.cols);
      apply(panel, triangle_at(j), false, q.from(j, j));
    }
  }

 private:
  Index last_panel() const { return (count - 1) / width * width; }

  Matrix triangle_at(Index j) const {
    const Index size = min(width, count - j);
    return t.part(0, j, size, size);
  }

  static void clear_below_diagonal(Matrix a) {
    for (Index j = 0; j + 1 < a.cols; ++j) fill(a.part(j + 1, j, a.rows - j - 1, 1), ZERO);
  }

  static void set_identity(Matrix a, Index first, Index last) {
    for (Index j = first; j < last; ++j)
      memset(&a(0, j), 0, a.rows * sizeof(Element)), a(j, j) = ONE;
  }

  Matrix unpack(Index j) const {
    const Matrix panel = v.part(0, 0, h.rows - j, min(width, count - j));
    copy(h.from(j, j), panel);
    set_identity_above(panel);
    return panel;
  }

  static void set_identity_above(Matrix a) {
    for (Index j = 0; j < a.cols; ++j) fill(a.part(0, j, j, 1), ZERO), a(j, j) = ONE;
  }

  void apply_panel(Index j, bool is_adjoint, Matrix x) const {
    if (x.cols > 0) apply(unpack(j), triangle_at(j), is_adjoint, x);
  }

  void apply(Matrix panel, Matrix triangle, bool is_adjoint, Matrix x) const {
    const Matrix first = products.part(0, 0, panel.cols, x.cols);
    const Matrix second = weights.part(0, 0, panel.cols, x.cols);
    lapack.multiply(ONE, true, panel, x, false, first);
    lapack.multiply(ONE, is_adjoint, triangle, first, false, second);
    lapack.multiply(MINUS_ONE, false, panel, second, true, x);
  }

  const Lapack &lapack;
  const Index width;
  const Matrix t, v, products, weights;
};

}  // namespace
