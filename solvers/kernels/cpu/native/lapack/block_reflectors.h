// Householder QR of any size by panels, each applied as I - V T V^H in three matrix products.
//
// xGEQRF, xORGQR and xORMQR do the last 128 columns without blocks, and each finds T again. Here
// the recursive xGEQRT3 gives T with the panel, and xGEMM does the rest with an explicit V.
//
// xGEMM adds an inner product's terms almost in sequence, so over millions of rows it can lose
// every digit of single precision. Above TALL rows we therefore split each such product and sum it
// pairwise. That includes the products inside xGEQRT3, whose recursion we then do ourselves.
// blocked/qr_steps.h replaces xGEQRT3 and xGEMM for real matrices.

#pragma once

#include "routines.h"

namespace {

// xLARFT's step. Column j comes with V^H v above the diagonal and tau on it, and gets -tau T V^H v.
INLINE void finish_t_column(Matrix t, Index j) {
  for (Index k = 0; k < j; ++k) {
    const Element weight = mul_add(t(j, j) * -1, t(k, j), ZERO);
    t(k, j) = ZERO;
    for (Index i = 0; i <= k; ++i) t(i, j) = mul_add(t(i, k), weight, t(i, j));
  }
}

class Reflectors {
 public:
  // The reflectors lie below the diagonal of h. They are applied to at most `widest` columns.
  Reflectors(const Lapack &lapack, Scratch &scratch, Matrix h, Index count, Index widest)
      : h(h),
        count(count),
        lapack(lapack),
        width(min<Index>(count, count < 384 ? 32 : 64)),
        t(new_matrix(scratch, width, count)),
        v(new_matrix(scratch, h.rows, width)),
        products(new_matrix(scratch, width, widest)),
        weights(new_matrix(scratch, width, widest)),
        partial_sums(new_matrix(scratch, width, max(width, widest) * depth(h.rows))) {}

  const Matrix h;
  const Index count;

  Element tau(Index j) const { return t(j % width, j); }

  // xGEQRF of h.
  void factor() const {
    for (Index j = 0; j < count; j += width) {
      const Matrix triangle = triangle_at(j);
      factor_panel(panel_at(j), triangle);
      apply_panel(j, true, h.from(j, j + triangle.cols));
    }
  }

  // Finds T from V^H V, for reflectors that were made elsewhere. xLARFT does the same, but it would
  // wake the BLAS's threads.
  void build_t(Matrix tau) const {
    for (Index first = 0; first < count; first += width) {
      const Matrix triangle = triangle_at(first), panel = unpack(panel_at(first));
      inner_products(panel, panel, triangle);
      for (Index j = 0; j < triangle.cols; ++j) {
        triangle(j, j) = tau(first + j, 0);
        finish_t_column(triangle, j);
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

  // Forms the first columns of Q. q starts at the same address as h.
  void form(Matrix q) const {
    set_identity(q, count, q.cols);
    for (Index j = last_panel(); j >= 0; j -= width) {
      const Matrix panel = unpack(panel_at(j));
      set_identity(q, j, j + panel.cols);
      apply(panel, triangle_at(j), false, q.from(j, j));
    }
  }

 private:
  static constexpr Index LEAF_ROWS = 128;

  // Returns how often the rows are halved on the way to a leaf of the pairwise sum.
  static Index depth(Index rows) { return rows > TALL ? ilogb(double(rows / LEAF_ROWS)) + 1 : 0; }

  Index last_panel() const { return (count - 1) / width * width; }
  Matrix panel_at(Index j) const { return h.part(j, j, h.rows - j, min(width, count - j)); }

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

  // Copies reflectors to V, with their ones and zeros written out.
  Matrix unpack(Matrix packed) const {
    const Matrix panel = v.part(0, 0, packed.rows, packed.cols);
    copy(packed, panel);
    for (Index j = 0; j < panel.cols; ++j) fill(panel.part(0, j, j, 1), ZERO), panel(j, j) = ONE;
    return panel;
  }

  // Sets c = a^H b. A wide product has long leaves, so that the BLAS can use its threads on them.
  void inner_products(Matrix a, Matrix b, Matrix c) const {
    sum_pairwise(a, b, c, partial_sums, a.rows <= TALL || b.cols > 128 ? 2 * TALL : LEAF_ROWS);
  }

  void sum_pairwise(Matrix a, Matrix b, Matrix c, Matrix spare, Index leaf) const {
    if (a.rows <= leaf) return lapack.multiply(ONE, true, a, b, false, c);
    const Index half = (a.rows + leaf - 1) / leaf / 2 * leaf;
    const Matrix lower = spare.part(0, 0, c.rows, c.cols);
    sum_pairwise(a.top(half), b.top(half), c, spare, leaf);
    sum_pairwise(a.from(half, 0), b.from(half, 0), lower, spare.from(0, c.cols), leaf);
    c.each([&](Element &x, Index i, Index j) {
      for (int part = 0; part < PARTS; ++part) x.parts[part] += lower(i, j).parts[part];
    });
  }

  // xGEQRT3. With V = [V1 V2], the corner of T is -T1 (V1^H V2) T2.
  void factor_panel(Matrix a, Matrix triangle) const {
    if (lapack.factor_panel(a, triangle)) return clear_below_diagonal(triangle);
    const Index left = a.cols / 2, right = a.cols - left;
    const Matrix t1 = triangle.part(0, 0, left, left), t2 = triangle.from(left, left);
    const Matrix corner = triangle.part(0, left, left, right);
    const Matrix half = weights.part(0, 0, left, right);
    factor_panel(a.columns(0, left), t1);
    apply(unpack(a.columns(0, left)), t1, true, a.from(0, left));
    factor_panel(a.from(left, left), t2);
    inner_products(a.columns(0, left).from(left, 0), unpack(a.from(left, left)), corner);
    lapack.multiply(ONE, false, t1, corner, false, half);
    lapack.multiply(MINUS_ONE, false, half, t2, false, corner);
    clear_below_diagonal(triangle);
  }

  void apply_panel(Index j, bool is_adjoint, Matrix x) const {
    if (x.cols > 0) apply(unpack(panel_at(j)), triangle_at(j), is_adjoint, x);
  }

  void apply(Matrix panel, Matrix triangle, bool is_adjoint, Matrix x) const {
    const Matrix first = products.part(0, 0, panel.cols, x.cols);
    const Matrix second = weights.part(0, 0, panel.cols, x.cols);
    inner_products(panel, x, first);
    lapack.multiply(ONE, is_adjoint, triangle, first, false, second);
    lapack.multiply(MINUS_ONE, false, panel, second, true, x);
  }

  const Lapack &lapack;
  const Index width;
  const Matrix t, v, products, weights, partial_sums;
};

}  // namespace
