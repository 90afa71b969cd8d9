// The steps of QR and least squares for which LAPACK would start the BLAS's threads.

#pragma once

#include "../lapack/block_reflectors.h"
#include "triangular.h"

namespace {

class BlockedQrSteps : public BlockedProducts {
 public:
  // It inverts triangles of up to n columns.
  BlockedQrSteps(Work &work, Scratch &scratch, Index n = 0)
      : BlockedProducts(work, scratch), inverse(new_row_major(scratch, n)) {}

  // A few columns would not repay the packing of `a`.
  void multiply(Element alpha, bool is_adjoint, Matrix a, Matrix b, bool adds,
                Matrix c) const override {
    if (c.cols > 4 || (is_adjoint && adds))
      return BlockedProducts::multiply(alpha, is_adjoint, a, b, adds, c);
    if (!adds) fill(c, ZERO);
    for (Index j = 0; j < c.cols; ++j) {
      const Number *const x = &reals(b)(0, j);
      Number *const y = &reals(c)(0, j);
      if (is_adjoint)
        multiply_columns(real(alpha), reals(a), x, y);
      else
        for (Index k = 0; k < b.rows; ++k)
          add_multiple(real(alpha) * x[k], &reals(a)(0, k), y, c.rows);
    }
  }

  // A column at a time. A reflector's products with the earlier columns give T, and those with the
  // later ones update them.
  bool factor_panel(Matrix panel, Matrix triangle) const override {
    if (panel.cols > PANEL_COLUMNS) return false;
    const Reals a = reals(panel), t = reals(triangle);
    for (Index j = 0; j < a.cols; ++j) {
      Lapack::factor_panel(panel.from(j, j).columns(0, 1), triangle.from(j, j));
      const Reals rest = a.from(j, 0);
      Number *const v = &rest(0, j), products[PANEL_COLUMNS];
      const Number beta = v[0], tau = t(j, j);
      v[0] = 1;
      multiply_columns(1, rest, v, products);
      for (Index k = 0; k < j; ++k) t(k, j) = products[k];
      finish_t_column(triangle, j);
      for (Index k = j + 1; k < a.cols; ++k)
        add_multiple(-tau * products[k], v, &rest(0, k), rest.rows);
      v[0] = beta;
    }
    return true;
  }

  bool invert_upper(Matrix r) const override {
    const Reals l = reals(r).transposed(), x = inverse.part(0, 0, r.rows, r.cols);
    for (Index j = 0; j < x.cols; j += STRIP_COLUMNS)
      invert_lower<false>(gemm, l, j, x.columns(j, min(j + STRIP_COLUMNS, x.cols)));
    const bool is_regular = first_zero_on_diagonal(r) == 0;
    copy(elements(x), elements(l));
    return is_regular;
  }

  void solve_upper(bool is_adjoint, Matrix upper, Matrix sides) const override {
    const Reals r = reals(upper);
    for (Index j = 0; j < sides.cols; ++j) {
      Number *const x = &reals(sides)(0, j);
      if (is_adjoint)
        for (Index k = 0; k < r.cols; ++k) x[k] = (x[k] - dot(&r(0, k), x, k)) / r(k, k);
      else
        for (Index k = r.cols - 1; k >= 0; --k) add_multiple(-(x[k] /= r(k, k)), &r(0, k), x, k);
    }
  }

 private:
  static constexpr Index PANEL_COLUMNS = 16, TOGETHER = 8;

  // products = alpha a^T v.
  static void multiply_columns(Number alpha, Reals a, const Number *v, Number *products) {
    for (Index j = 0; j < a.cols; j += TOGETHER) {
      Number sums[TOGETHER];
      const Reals some = a.columns(j, min(j + TOGETHER, a.cols));
      multiply_some(some, v, sums);
      for (Index k = 0; k < some.cols; ++k) products[j + k] = alpha * sums[k];
    }
  }

  // Long columns are summed pairwise.
  static void multiply_some(Reals a, const Number *v, Number (&products)[TOGETHER]) {
    if (a.rows > 32 * WIDTH) {
      const Index half = whole_vectors(a.rows / 2);
      Number lower[TOGETHER];
      multiply_some(a.top(half), v, products), multiply_some(a.from(half, 0), v + half, lower);
      for (Index j = 0; j < TOGETHER; ++j) products[j] += lower[j];
      return;
    }
    const Index whole = a.rows / WIDTH * WIDTH;
    const Number *columns[TOGETHER];  // Spare columns repeat the last.
    Vector sums[TOGETHER] = {};
    Number rests[TOGETHER] = {};
    UNROLLED for (Index j = 0; j < TOGETHER; ++j) columns[j] = &a(0, min(j, a.cols - 1));
    for (Index i = 0; i < whole; i += WIDTH)
      UNROLLED for (Index j = 0; j < TOGETHER; ++j)
        sums[j] += VECTOR_AT(columns[j] + i) * VECTOR_AT(v + i);
    for (Index i = whole; i < a.rows; ++i)
      UNROLLED for (Index j = 0; j < TOGETHER; ++j) rests[j] += columns[j][i] * v[i];
    UNROLLED for (Index j = 0; j < TOGETHER; ++j) products[j] = total(sums[j]) + rests[j];
  }

  const Reals inverse;
};

}  // namespace
