// The Cholesky factorisation and what is made of it, with one matrix in each lane.
//
// The factor's adjoint is kept in the upper triangle. Products and substitutions then need no
// conjugates, and are those of elimination.h.

#pragma once

#include "determinant.h"
#include "elimination.h"
#include "underflow.h"

namespace {

// Finishes columns start..start + WIDTH, which have had the updates from all earlier ones.
template <int WIDTH> INLINE void finish_columns(Tile a, int start) {
  Scalar square[WIDTH][WIDTH];
  Real reciprocals[WIDTH];
  const Tile corner = a.from(start, start);
  const auto solve_row = [&](int i, int length, Scalar *x) {
    UNROLLED for (int j = 0; j < WIDTH; ++j) {
      if (j == length) break;
      x[j] = corner(i, j);
      UNROLLED for (int k = 0; k < j; ++k) x[j] = mul_sub(x[k], conj(square[j][k]), x[j]);
      corner(i, j) = x[j] = x[j] * reciprocals[j];
      corner(j, i) = conj(x[j]);
    }
  };
  UNROLLED for (int i = 0; i < WIDTH; ++i) {
    solve_row(i, i, square[i]);
    Scalar pivot = corner(i, i);
    UNROLLED for (int k = 0; k < i; ++k) pivot = mul_sub(square[i][k], conj(square[i][k]), pivot);
    const Real root = select(real(pivot) > 0, sqrt(real(pivot)), splat(NOT_A_NUMBER));
    corner(i, i) = scalar(root), reciprocals[i] = 1 / root;
  }
  for (int i = WIDTH; i < corner.rows; ++i) {
    Scalar x[WIDTH];
    solve_row(i, WIDTH, x);
  }
}

template <int WIDTH = BLOCK> INLINE void finish_up_to(Tile a, int start) {
  if (start + WIDTH <= a.cols) finish_columns<WIDTH>(a, start);
  else if constexpr (WIDTH > 1) finish_up_to<WIDTH - 1>(a, start);
}

// Left-looking xPOTRF, which returns the failure codes. From a pivot that is not positive on, the
// diagonal is NaN.
NOINLINE Real factor_cholesky(const Tile &a) {
  Bits found = {};
  for (int i = 0; i < a.rows; ++i) {
    found |= nan_bits(real(a(i, i)));
    for (int j = 0; j < i; ++j) found |= nan_bits(a(i, j));
  }
  for (int start = 0; start < a.cols; start += BLOCK) {
    const Tile panel = a.columns(start, min(start + BLOCK, a.cols));
    if (start > 0)
      subtract_product(panel.from(start, 0), a.columns(0, start).from(start, 0), panel.top(start));
    finish_up_to(a, start);
  }
  Real codes = {};
  if (UNLIKELY(any(is_nan(nan_bits(a(a.rows - 1, a.rows - 1))))))
    for (int k = a.rows - 1; k >= 0; --k)
      codes = select(is_nan(nan_bits(a(k, k))), splat(k + 1), codes);
  return select(is_nan(found), splat(NOT_FINITE), codes);
}

// The diagonal is a caller's, and need not be real.
inline void solve_cholesky(const Tile &c, const Tile &x) {
  solve_lower<false>(c, x);
  conjugate(c.diagonal());
  solve_upper<false>(c, x);
  conjugate(c.diagonal());
}

void potrf(Work *work) {
  const int n = work->task.operands[A].rows;
  Scratch scratch;
  const Tile a = new_tile(scratch, n, n);
  each_group(*work, scratch, [&](const Group &group) {
    group.load(A, a);
    const Mask failed = group.finish_info(factor_cholesky(a));
    for (int i = 0; i < n; ++i)
      for (int j = i + 1; j < n; ++j) a(i, j) = Scalar{};
    fill_nan(a, failed);
    if (work->task.options.clear) return group.store(C, a);
    for (int i = 0; i < n; ++i) group.store(C, a.part(i, 0, 1, i + 1), 0, i);
  });
}

// potrs if IS_FACTORED, and else posv.
template <bool IS_FACTORED> void definite_solve(Work *work) {
  const int n = work->task.operands[B].rows;
  const Index nrhs = work->task.operands[B].cols;
  Scratch scratch;
  const Tile a = new_tile(scratch, n, n), panel = new_panel(scratch, n, nrhs);
  each_group(*work, scratch, [&](const Group &group) {
    group.load(IS_FACTORED ? C : A, a);
    conjugate(a, work->task.options.conjugate);
    for (int i = 0; IS_FACTORED && i < n; ++i)
      for (int j = 0; j < i; ++j) a(j, i) = conj(a(i, j));
    const Mask failed = IS_FACTORED ? Mask{} : group.finish_info(factor_cholesky(a));
    solve_panels(group, panel, nrhs, {}, failed, [&](Tile x) { solve_cholesky(a, x); });
  });
}

// The inverse is M M^H for M = L^-H. Unlike a second substitution, that product stays accurate when
// it is made exactly Hermitian.
void definite_inv(Work *work) {
  const int n = work->task.operands[A].rows;
  Scratch scratch;
  const Tile a = new_tile(scratch, n, n), m = new_tile(scratch, n, n);
  const Tile panel = new_tile(scratch, n, BLOCK);
  each_group(*work, scratch, [&](const Group &group) {
    group.load(A, a);
    const Mask failed = group.finish_info(factor_cholesky(a));
    set_identity(m);
    for (int first = 0; first < n; first += BLOCK) {
      const int end = min(first + BLOCK, n);
      solve_upper<false>(a.part(0, 0, end, end), m.columns(first, end).top(end));
    }
    for (int first = 0; first < n; first += BLOCK) {
      const int end = min(first + BLOCK, n);
      const Tile x = a.columns(first, end).top(end), right = panel.part(0, 0, n - first, x.cols);
      right.each([&](Scalar &value, int k, int j) { value = -conj(m(first + j, first + k)); });
      set_zero(x);
      subtract_product(x, m.from(0, first).top(end), right);
    }
    make_hermitian(a.transposed());
    fill_nan(a, failed);
    group.store(X, a);
  });
}

void definite_det(Work *work) {
  const int n = work->task.operands[A].rows;
  Scratch scratch;
  const Tile a = new_tile(scratch, n, n);
  each_group(*work, scratch, [&](const Group &group) {
    group.load(A, a);
    fill_nan(a.diagonal(), factor_cholesky(a) != 0);
    Determinant product;
    for (int k = 0; k < n; ++k) product.multiply(a(k, k));
    product.exponent *= 2;
    product.multiply(product.mantissa);
    product.store(group);
  });
}

}  // namespace
