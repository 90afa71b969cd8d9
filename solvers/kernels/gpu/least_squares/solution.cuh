// From a triangle to the results. Only a matrix that is not proved to have full rank, or whose
// singular values are wanted, pays for an SVD.

#pragma once
#include "include/one_sided_jacobi.cuh"
#include "least_squares/full_rank.cuh"
#include "least_squares/stack.cuh"

namespace least_squares {

// The SVD sees a largest column norm near 2^HEADROOM, which leaves room for the squares of small
// singular values. Those that still fall below LEAST_SQUARE count as zero.
constexpr int HEADROOM = IS_DOUBLE ? 200 : 20;
constexpr Real LEAST_SQUARE = IS_DOUBLE ? 0x1p-700 : 0x1p-80;
// Stands for a part's residual whose square overflowed: an Inf in its place would reach x as well.
constexpr Real OVERFLOWING_NORM = IS_DOUBLE ? 0x1p513 : 0x1p65;

struct Outcome {
  int code, rank;
};

template <class Factor, class Triangle>
DEVICE void scale_columns(const Triangle &t, bool wanted, Factor scaled) {
  t.each_index(wanted ? t.n : 0, [&](int j) {
    ROLLED(i, 0, t.n) t(i, j) = scaled(t(i, j), j);
  });
  t.sync();
}

// With orthogonal rows r_i, x is the sum of r_i^H c_i / |r_i|^2 over the rows that count. The other
// entries of c join the residual. Each x_j is multiplied by factor(j).
template <class Factor, class Triangle>
DEVICE void solve_by_rows(const Triangle &t, int sides, Real cutoff, Factor factor) {
  NO_UNROLL for (int k = 0; any_lane(k < sides); ++k) {
    const int n = k < sides ? t.n : 0;
    const Real lost = t.sum_of(n, [&](int i) {
      return t.size[i] > cutoff ? 0 : abs_squared(t.side(i, k) * t.restoring_factor(t.n + k));
    });
    if (n && t.thread_rank() == 0) t.residual(k) += lost;
    // Multiplying by 0 keeps a NaN in c from vanishing along with its row.
    t.each_index(n, [&](int i) {
      t.work[i] = t.side(i, k) * (t.size[i] > cutoff ? reciprocal(t.size[i]) : 0);
    });
    t.sync();
    t.each_index(n, [&](int j) {
      Scalar x = 0;
      ROLLED(i, 0, n) x = mul_add(conj(t(i, j)), t.work[i], x);
      t.side(j, k) = x * factor(j);
    });
    t.sync();
  }
}

template <class Triangle>
DEVICE void write_singular_values(const Arguments &args, const Piece &piece, const Triangle &t,
                                  int e) {
  t.each_index(t.n, [&](int i) {
    int place = 0;
    ROLLED(j, 0, t.n) place += t.size[j] > t.size[i] || (t.size[j] == t.size[i] && j < i);
    args.singular_values(piece.matrix, place) = shifted(sqrt(t.size[i]), e + int(args.shift));
  });
}

// The largest singular value is at least 2^HEADROOM. So n rows of the first size together stay
// below both the cutoff and rounding, and n of the second below the cutoff.
DEVICE Negligible negligible_rows(const Arguments &args) {
  const Real rcond = smaller(Real(fabs(args.rcond)), Real(1));
  const Real share = power_of_two(2 * HEADROOM) / (2 * int(args.n));
  const Real unseen = smaller(rcond, EPSILON);
  return {larger(share * unseen * unseen, LEAST_SQUARE),
          args.singular_values ? 0 : share * rcond * rcond};
}

// Finds the rank by an SVD, and solves unless the test gave FULL. A matrix that might pass with
// unit columns gets an SVD in that form first. Rotating rows commutes with scaling columns, so if
// it fails, the second SVD goes on from where the first stopped.
template <class Triangle>
DEVICE void reveal_rank(const Arguments &args, const Piece &piece, const Triangle &t, RankTest test,
                        Outcome &outcome) {
  const Real rcond = args.rcond;
  const int top = t.top_exponent() - HEADROOM;
  const bool is_equilibrated = args.equilibrate && test == RankTest::UNSURE;
  const auto unit = [&](int j) { return power_of_two(HEADROOM) / sqrt(t.squares[j]); };
  bool is_solved = test == RankTest::FULL;
  clear_below_diagonal(t);
  ROLLED(pass, 0, 2) {
    const bool is_last = pass == 1;
    const bool is_wanted = is_last ? !is_solved || args.singular_values : is_equilibrated;
    const bool active = is_wanted && !outcome.code;
    if (!any_lane(active)) continue;
    t.each_index(t.n, [&](int j) { t.inverse[j] = is_equilibrated ? unit(j) : 1; });
    scale_columns(t, active, [&](Scalar x, int j) {
      if (!is_last) return x * t.inverse[j];
      return shifted(x * reciprocal(t.inverse[j]), t.exponent[j] - top);
    });

    const int sides = active && !is_solved ? piece.sides : 0;
    const auto r = [&](int i, int j) -> Scalar & { return t.padded(i, j); };
    const auto c = [&](int i, int k) -> Scalar & { return t.side(i, k); };
    const Negligible negligible = negligible_rows(args);
    if (!one_sided_jacobi<Triangle, Triangle::ORDER>(t.n, r, sides, c, t.size, negligible, active))
      outcome.code = NO_CONVERGENCE;

    const Real largest = t.max_of(active ? t.n : 0, Real(0), [&](int i) { return t.size[i]; });
    const Real cutoff = larger(largest * rcond * rcond, LEAST_SQUARE);
    const int rank = t.sum_of(t.n, [&](int i) { return int(t.size[i] > cutoff); });
    const bool solves = sides && (is_last || rank == t.n);
    solve_by_rows(t, solves ? sides : 0, cutoff, [&](int j) { return is_last ? 1 : t.inverse[j]; });
    if (solves) is_solved = true, outcome.rank = rank;
    if (solves && is_last) t.each_index(t.n, [&](int j) { t.exponent[j] = top; });
    if (active && is_last && args.singular_values && piece.is_first())
      write_singular_values(args, piece, t, top);
    t.sync();
  }
}

// Leaves x in the place of c: entry (j, k) stands for 2^(exponent[n + k] - exponent[j]) times
// what it holds. Writes every result but x.
template <class Triangle>
DEVICE Outcome solve_triangle(const Arguments &args, const Piece &piece, const Triangle &t,
                              bool is_finite, bool is_reversed = false) {
  Outcome outcome{is_finite ? 0 : NOT_FINITE, t.n};
  t.each_index(t.n, [&](int i) { t.inverse[i] = reciprocal(real(t(i, i))); });
  t.sync();
  substitute_and_bound(t);
  RankTest test = RankTest::FULL;
  if (args.rcond >= 0) {
    test = test_rank(t, args.rcond, args.equilibrate, is_finite);
  } else {
    const int from_end = t.max_of(t.n, 0, [&](int i) {
      return real(t(i, i)) != 0 ? 0 : is_reversed ? i + 1 : t.n - i;
    });
    if (is_finite && from_end) outcome.code = t.n - from_end + 1;
  }
  if (any_lane(test == RankTest::FULL))
    back_substitute(t, test == RankTest::FULL ? piece.sides : 0);
  if (any_lane(!outcome.code && (test != RankTest::FULL || args.singular_values)))
    reveal_rank(args, piece, t, test, outcome);

  if (args.residuals && piece.is_present)
    t.each(piece.sides, [&](int k) {
      const Real rest = shifted(t.residual(k), 2 * (t.residual_exponent(k) + int(args.shift)));
      args.residuals(piece.matrix, piece.first_side + k) =
          outcome.code ? not_a_number<Real>() : rest;
    });
  if (outcome.code && args.singular_values && piece.is_first())
    t.each_index(t.n, [&](int i) { args.singular_values(piece.matrix, i) = not_a_number<Real>(); });
  if (t.thread_rank() == 0 && piece.is_first()) {
    if (args.rank) args.rank(piece.matrix) = outcome.code ? -1 : outcome.rank;
    args.status.report(piece.matrix, outcome.code);
  }
  return outcome;
}

// A part's n + 1 rows, [R c] and [0 sqrt(rest)], stand for all of its rows in the next launch.
template <class Triangle>
DEVICE void write_part(const Arguments &args, const Piece &piece, const Triangle &t) {
  t.each(t.n + piece.sides, [&](int j) {
    const bool is_side = j >= t.n;
    if (is_side ? !piece.is_present : !piece.is_first()) return;
    const Index column = is_side ? piece.first_side + j : j;
    const bool is_scaled_up = t.exponent[j] + int(args.shift) < NEAR_UNDERFLOW_EXPONENT;
    const int shift = int(args.shift) + (is_scaled_up ? SCALE_UP_EXPONENT : 0);
    Mark mark = ZEROS;
    const auto write = [&](int i, Scalar x, int e) {
      args.x(piece.matrix, piece.part * (t.n + 1) + i, column) = shifted(x, e + shift);
      if (x != Scalar(0)) mark = is_scaled_up ? SCALED : PLAIN;
    };
    ROLLED(i, 0, t.n) write(i, t(i, j), t.exponent[j]);
    const Real rest = is_side ? smaller(Real(sqrt(t.squares[j])), OVERFLOWING_NORM) : 0;
    write(t.n, rest, is_side ? t.residual_exponent(j - t.n) : 0);
    args.x(piece.matrix, args.parts * (t.n + 1) + piece.part, column) = stored(mark);
  });
}

// Corrects the exponents of a stack's columns that were scaled up. Its b follows its a.
template <class Triangle>
DEVICE void unscale_exponents(const Arguments &args, const Piece &piece, const Triangle &t) {
  t.each(t.width, [&](int j) {
    const Scalar mark = args.a(piece.matrix, args.m, j < t.n ? j : t.n + piece.side(j - t.n));
    if (mark_of(mark) == SCALED) t.exponent[j] -= SCALE_UP_EXPONENT;
  });
  t.sync();
}

// All that follows the reduction of a tall or square piece.
template <class Triangle>
DEVICE void finish(const Arguments &args, const Piece &piece, const Triangle &t, bool is_finite) {
  if (args.is_stack) unscale_exponents(args, piece, t);
  if (args.parts > 1) return write_part(args, piece, t);
  const Outcome outcome = solve_triangle(args, piece, t, is_finite);
  if (!piece.is_present) return;
  t.each(t.n * piece.sides, [&](int e) {
    const int j = e / piece.sides, k = e % piece.sides;
    const Scalar x = shifted(t.side(j, k), t.exponent[t.n + k] - t.exponent[j]);
    args.x(piece.matrix, j, piece.first_side + k) = outcome.code ? not_a_number() : x;
  });
}

}  // namespace least_squares
