// Householder QR with LAPACK's conventions and packing, for every size that the lanes serve.
//
// Reflectors are applied two at a time to BLOCK columns at a time. That halves the passes over the
// columns, and gives enough independent sums to keep the multipliers busy.

#pragma once

#include "tile.h"

namespace {

// So many columns are finished together while they are in cache. It is even, to keep pairs whole.
constexpr int STRIP = 16;

struct Reflectors {
  Tile h;
  int count;
  Scalar *tau;
  // Entry j / 2 is v[j + 1]^H v[j], for even j.
  Scalar *overlaps;

  INLINE Reflectors(Scratch &scratch, Tile h, int count)
      : h(h),
        count(count),
        tau(scratch.take<Scalar>(count)),
        overlaps(scratch.take<Scalar>(count / 2)) {}

  void find_overlap(int j) const {
    Scalar sum = h(j + 1, j);
    add_terms(sum, j + 2, h.rows, [v = &h(0, j), stride = h.row_stride](Index i, Scalar &s) {
      s = conj_mul_add(v[i * stride + 1], v[i * stride], s);
    });
    overlaps[j / 2] = sum;
  }

  void find_overlaps() const {
    for (int j = 0; j + 1 < count; j += 2) find_overlap(j);
  }
};

NOINLINE Real long_sum_of_squares(const Scalar *x, Index stride, int length) {
  return sum_pairwise<Real>(0, length, [=](Index i, Real &s) { s = add_square(x[i * stride], s); });
}

INLINE Real sum_of_squares(Tile column) {
  if (UNLIKELY(column.rows > LONG_SUM))
    return long_sum_of_squares(column.data, column.row_stride, column.rows);
  Real even = {}, odd = {};
  int i = 0;
  for (; i + 1 < column.rows; i += 2)
    even = add_square(column(i, 0), even), odd = add_square(column(i + 1, 0), odd);
  return (i < column.rows ? add_square(column(i, 0), even) : even) + odd;
}

// Divides each column by a power of two near its largest entry, in the `chosen` lanes.
NOINLINE void normalise_columns(Tile a, Real *powers, Mask chosen = ~Mask{}) {
  for (int j = 0; j < a.cols; ++j) {
    Real even = magnitude(a(a.rows - 1, j)), odd = {};
    for (int i = 0; i + 1 < a.rows; i += 2)
      even = maximum(magnitude(a(i, j)), even), odd = maximum(magnitude(a(i + 1, j)), odd);
    powers[j] = select(chosen, power_near(maximum(even, odd)), splat(1));
    const Real factor = inverse_of_power(powers[j]);
    for (int i = 0; i < a.rows; ++i) a(i, j) = a(i, j) * factor;
  }
}

// xLARFG: leaves beta at the top of the column and the reflector below it, and returns tau. No
// entry of a reflector exceeds 1, so only this sum of squares needs care over scale.
inline Scalar make_reflector(Tile column) {
  if (!IS_COMPLEX && column.rows == 1) return Scalar{};
  constexpr Number LEAST = SMALLEST_NORMAL / (EPSILON * EPSILON);
  const Tile tail = column.from(1, 0);
  const Scalar unscaled = column(0, 0);
  Real squares = sum_of_squares(tail), power = splat(1);
  Mask is_needed = squares > LEAST;
  const Mask is_safe = is_needed & (add_square(unscaled, squares) < 1 / LEAST);
  if (any(~is_safe)) {
    is_needed = imag(unscaled) != 0;
    tail.each([&](Scalar x, int, int) { is_needed |= ~(x == Scalar{}); });
    normalise_columns(column, &power, ~is_safe);
    squares = sum_of_squares(tail);
  }
  const Scalar alpha = column(0, 0);
  const Real beta = -with_sign_of(real(alpha), sqrt(add_square(alpha, squares)));
  const Scalar gap = alpha - scalar(beta);
  const Scalar inverse = IS_COMPLEX ? conj(gap) / add_square(gap, Real{}) : scalar(1 / real(gap));
  const Scalar factor = select(is_needed, inverse, Scalar{});
  tail.each([&](Scalar &x, int, int) { x = x * factor; });
  column(0, 0) = select(is_needed, scalar(beta * power), unscaled);
  return select(is_needed, -gap / beta, Scalar{});
}

// The products of COLS columns with the first and the second reflector of a pair.
template <int COLS> struct Products {
  Scalar first[COLS], second[COLS];

  INLINE void operator+=(const Products &more) {
    UNROLLED for (int c = 0; c < COLS; ++c) first[c] += more.first[c], second[c] += more.second[c];
  }
};

// Multiplies the first COLS columns of x by reflector j, or by the product of j and j + 1. The
// columns of x must be adjacent unless IS_STRIDED, and so must the reflectors of a pair.
template <bool IS_ADJOINT, bool IS_PAIR, int COLS, bool IS_STRIDED = false>
INLINE void reflect_block(const Reflectors &q, int j, Tile x) {
  const auto tau = [&](int i) { return IS_ADJOINT ? conj(q.tau[i]) : q.tau[i]; };
  const Index v_stride = q.h.row_stride, length = x.rows - j;
  const Scalar *const v = &q.h(j, j);
  const auto y = [data = &x(j, 0), stride = x.row_stride, gap = x.col_stride](Index i, int c)
      -> Scalar & { return data[i * stride + (IS_STRIDED ? c * gap : c)]; };
  Products<COLS> sums = {};
  auto &first = sums.first, &second = sums.second;
  UNROLLED for (int c = 0; c < COLS; ++c) {
    first[c] = y(0, c);
    if (IS_PAIR) second[c] = y(1, c), first[c] = conj_mul_add(v[v_stride], second[c], first[c]);
  }
  add_terms(sums, 1 + IS_PAIR, length, [=](Index i, Products<COLS> &s) {
    UNROLLED for (int c = 0; c < COLS; ++c) {
      s.first[c] = conj_mul_add(v[i * v_stride], y(i, c), s.first[c]);
      if (IS_PAIR) s.second[c] = conj_mul_add(v[i * v_stride + 1], y(i, c), s.second[c]);
    }
  });
  // The reflector of a pair that acts later must see the column as the other one has left it.
  UNROLLED for (int c = 0; c < COLS; ++c) {
    if (IS_PAIR && !IS_ADJOINT) {
      second[c] = tau(j + 1) * second[c];
      first[c] = mul_sub(conj(q.overlaps[j / 2]), second[c], first[c]);
    }
    first[c] = tau(j) * first[c];
    if (IS_PAIR && IS_ADJOINT)
      second[c] = tau(j + 1) * mul_sub(q.overlaps[j / 2], first[c], second[c]);
    y(0, c) = y(0, c) - first[c];
    if (IS_PAIR) y(1, c) = mul_sub(v[v_stride], first[c], y(1, c)) - second[c];
  }
  _Pragma("GCC unroll 2") for (Index i = 1 + IS_PAIR; i < length; ++i) {
    const Scalar left = v[i * v_stride], right = v[i * v_stride + IS_PAIR];
    UNROLLED for (int c = 0; c < COLS; ++c) {
      const Scalar element = mul_sub(left, first[c], y(i, c));
      y(i, c) = IS_PAIR ? mul_sub(right, second[c], element) : element;
    }
  }
}

template <bool IS_ADJOINT, bool IS_PAIR, bool IS_STRIDED = false>
inline void reflect(const Reflectors &q, int j, Tile x) {
  int c = 0;
  for (; c + BLOCK <= x.cols; c += BLOCK)
    reflect_block<IS_ADJOINT, IS_PAIR, BLOCK, IS_STRIDED>(q, j, x.from(0, c));
  if (BLOCK > 2 && c + 2 <= x.cols)
    reflect_block<IS_ADJOINT, IS_PAIR, 2, IS_STRIDED>(q, j, x.from(0, c)), c += 2;
  if (c < x.cols) reflect_block<IS_ADJOINT, IS_PAIR, 1, IS_STRIDED>(q, j, x.from(0, c));
}

// Applies the pair that starts at the even j. The last pair may have only one reflector.
template <bool IS_ADJOINT> INLINE void reflect_by_pair(const Reflectors &q, int j, Tile x) {
  if (x.cols == 0) return;  // On the smallest matrices, that saves most of the calls.
  if (j + 1 < q.count) reflect<IS_ADJOINT, true>(q, j, x);
  else reflect<IS_ADJOINT, false>(q, j, x);
}

// x becomes Q x or Q^H x. Q has the first `count` reflectors: all of them, or an even number.
template <bool IS_ADJOINT> inline void multiply_by_q(const Reflectors &q, int count, Tile x) {
  const int pairs = (count + 1) / 2;
  for (int step = 0; step < pairs; ++step)
    reflect_by_pair<IS_ADJOINT>(q, 2 * (IS_ADJOINT ? step : pairs - 1 - step), x);
}

// xGEQRF.
inline void factor_qr(const Reflectors &q) {
  const Tile a = q.h;
  for (int start = 0; start < a.cols; start += STRIP) {
    const int end = min(start + STRIP, a.cols);
    multiply_by_q<true>(q, min(start, q.count), a.columns(start, end));
    for (int j = start; j < min(end, q.count); j += 2) {
      q.tau[j] = make_reflector(a.part(j, j, a.rows - j, 1));
      if (j + 1 < q.count) {
        reflect_block<true, false, 1>(q, j, a.from(0, j + 1));
        q.tau[j + 1] = make_reflector(a.part(j + 1, j + 1, a.rows - j - 1, 1));
        q.find_overlap(j);
      }
      reflect_by_pair<true>(q, j, a.columns(min(j + 2, q.count), end));
    }
  }
}

// xORGQR: the first `cols` columns of Q replace the reflectors. We go backwards, so when reflector
// j is applied, column j is still that of the identity and later reflectors are no longer needed.
inline void form_q(const Reflectors &q, int cols) {
  const Tile a = q.h;
  const auto start_column = [&](int j) {
    const Scalar factor = j < q.count ? -q.tau[j] : Scalar{};
    for (int i = 0; i < j; ++i) a(i, j) = Scalar{};
    a(j, j) = scalar(splat(1)) + factor;
    for (int i = j + 1; i < a.rows; ++i) a(i, j) = j < q.count ? a(i, j) * factor : Scalar{};
  };
  for (int start = (cols - 1) / STRIP * STRIP; start >= 0; start -= STRIP) {
    const int end = min(start + STRIP, cols);
    for (int j = max(start, q.count); j < end; ++j) start_column(j);
    for (int j = (min(end, q.count) - 1) & ~1; j >= start; j -= 2) {
      reflect_by_pair<false>(q, j, a.columns(min(j + 2, q.count), end));
      if (j + 1 < q.count) {
        start_column(j + 1);
        reflect_block<false, false, 1>(q, j, a.from(0, j + 1));
      }
      start_column(j);
    }
    multiply_by_q<false>(q, min(start, q.count), a.columns(start, end));
  }
}

}  // namespace
