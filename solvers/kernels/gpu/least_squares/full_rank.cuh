// Proving that a triangle has full rank, and solving with it.
//
// For T = R with its columns weighted, the smallest singular value over the largest is at least
// 1 / (|T|_F |inv T|_F). Small pivots alone would miss Kahan's matrix; this misses nothing.

#pragma once
#include "least_squares/triangle.cuh"

namespace least_squares {

// What (rcond |T|_F |inv T|_F)^2 must stay under: 1, less a margin for rounding in the inverse.
constexpr Real RANK_MARGIN = 0.75;

// Two back substitutions in one pass, each thread keeping its rows in registers. `work` gets the
// solution for the first side. `size` gets bounds on the 1-norms of the rows of inv R, from its
// comparison matrix; they are close when the diagonal dominates, as in most tall matrices.
template <class Triangle> DEVICE void substitute_and_bound(const Triangle &t) {
  constexpr int GROUP = Triangle::SIZE, SHARE = (Triangle::ORDER + GROUP - 1) / GROUP;
  const int thread = t.thread_rank();
  const auto row = [&](int r) { return smaller(r * GROUP + thread, t.n - 1); };
  Scalar x[SHARE];
  Real bound[SHARE];
  UNROLLED(r, 0, SHARE) x[r] = t.side(row(r), 0), bound[r] = 1;
  UNROLL for (int last = SHARE - 1; last >= 0; --last) {
    const Real inverse = t.inverse[row(last)];
    NO_UNROLL for (int j = smaller((last + 1) * GROUP, t.n) - 1; j >= last * GROUP; --j) {
      if (last * GROUP + thread == j)
        t.work[j] = x[last] * inverse, t.size[j] = bound[last] * inverse;
      t.sync();
      // What a row gathers after its own turn is never used.
      UNROLL for (int r = 0; r <= last; ++r) {
        x[r] = mul_add(-t(row(r), j), t.work[j], x[r]);
        bound[r] += abs1(t(row(r), j)) * t.size[j];
      }
    }
  }
}

// The squared norm of `weight` times row i of inv R. The row is kept in column i below the
// diagonal. Four of its entries grow at once, to share the loads; the short run comes first.
template <class Triangle> DEVICE Real inverse_row_squares(const Triangle &t, int i, Real weight) {
  constexpr int RUN = 4;
  const Real first = weight * t.inverse[i];
  Real squares = first * first;
  NO_UNROLL for (int k = (t.n - 1) % RUN + 1 - RUN; k < t.n; k += RUN) {
    Scalar y[RUN];
    UNROLLED(q, 0, RUN) y[q] = k + q > i ? first * t(i, k + q) : Scalar(0);
    UNROLL_BY(2) for (int l = k - 1; l > i; --l) {
      const Scalar known = t(l, i);
      UNROLLED(q, 0, RUN) y[q] = mul_add(known, t(l, k + q), y[q]);
    }
    UNROLLED(q, 0, RUN) {
      if (k + q <= i) continue;
      const Scalar known = t(k + q, i) = y[q] * -t.inverse[k + q];
      squares += abs_squared(known);
      UNROLLED(p, q + 1, RUN) y[p] = mul_add(known, t(k + q, k + p), y[p]);
    }
  }
  return squares;
}

template <class Triangle> DEVICE void clear_below_diagonal(const Triangle &t) {
  t.each_index(t.n, [&](int j) {
    for (int i = j + 1; i < t.n; ++i) t(i, j) = 0;
  });
}

enum class RankTest { FULL, UNSURE, DEFICIENT };

// Follows substitute_and_bound(). With `equilibrate`, T has columns of unit norm. Without,
// nothing is found DEFICIENT.
template <class Triangle>
DEVICE RankTest test_rank(const Triangle &t, Real rcond, bool equilibrate, bool wanted) {
  const int top = equilibrate ? 0 : t.top_exponent();
  const Real frobenius = equilibrate ? t.n : t.sum_of(t.n, [&](int j) {
    return shifted(t.squares[j], 2 * (t.exponent[j] - top));
  });
  const auto weight = [&](int i) {
    return equilibrate ? rcond * sqrt(t.squares[i]) : shifted(rcond, top - t.exponent[i]);
  };

  const bool is_bounded = RANK_MARGIN > frobenius * t.sum_of(t.n, [&](int i) {
    return abs_squared(weight(i) * t.size[i]);
  });
  if (!any_lane(wanted && !is_bounded)) return RankTest::FULL;

  t.sync();
  t.each_index(t.n, [&](int i) { t.size[i] = inverse_row_squares(t, i, weight(i)); });
  t.sync();
  const Real total = t.sum_of(t.n, [&](int i) { return t.size[i]; });
  // Unit columns put the largest singular value at 1 or more.
  const int long_rows = t.sum_of(t.n, [&](int i) { return int(!(t.size[i] < 1)); });
  if (is_bounded || frobenius * total < RANK_MARGIN) return RankTest::FULL;
  return equilibrate && long_rows ? RankTest::DEFICIENT : RankTest::UNSURE;
}

// Replaces the first `sides` columns of c by the solutions. Follows substitute_and_bound().
template <class Triangle> DEVICE void back_substitute(const Triangle &t, int sides) {
  constexpr int RUN = 4;
  NO_UNROLL for (int j = t.width - t.n > 1 ? t.n - 1 : 0; j > 0; --j) {
    const Real inverse = t.inverse[j];
    t.each_index(j, [&](int i) {
      const Scalar r = t(i, j);
      const auto updated = [&](int k) { return mul_add(t.side(j, k) * -inverse, r, t.side(i, k)); };
      // A load cannot pass a store to shared memory, so a whole run of sides is read first.
      int first = 1;
      NO_UNROLL for (; first + RUN <= sides; first += RUN) {
        Scalar run[RUN];
        UNROLLED(k, 0, RUN) run[k] = updated(first + k);
        UNROLLED(k, 0, RUN) t.side(i, first + k) = run[k];
      }
      ROLLED(k, first, sides) t.side(i, k) = updated(k);
    });
    t.sync();
  }
  t.each_index(sides ? t.n : 0, [&](int i) {
    t.side(i, 0) = t.work[i];
    ROLLED(k, 1, sides) t.side(i, k) *= t.inverse[i];
  });
  t.sync();
}

}  // namespace least_squares
