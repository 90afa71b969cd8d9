// One-sided Jacobi on the rows of a square matrix A = U S V^H in shared memory. It leaves S V^H in
// place of A, and U^H C in place of any further columns C. Starting with C = I gives U^H itself.
//
// Pairs follow the odd-even ordering: neighbours are rotated and change places, so that all meet in
// n rounds. A few lanes keep one odd row in registers, and the even rows on either side visit it
// in turn from shared memory.

#pragma once
#include "include/group.cuh"
#include "include/rotation.cuh"
#include "include/vector.cuh"

// Squared norms below which rows need not become orthogonal.
struct Negligible {
  Real one;   // either row: it is lost in rounding, which may never let it become orthogonal
  Real both;  // the two together: they will be dropped whatever they turn into
};

// The smaller rotation that makes rows x and y orthogonal, from |x|^2, |y|^2 and x^H y.
struct RowRotation {
  Rotation<Scalar> rotation;
  Real transfer;  // of squared norm, from x to y
  bool is_large;  // enough to disturb the other pairs beyond rounding

  static DEVICE RowRotation of(Real xx, Real yy, Scalar xy, Negligible negligible, Real n) {
    const bool matters = smaller(xx, yy) > negligible.one && larger(xx, yy) > negligible.both;
    const int exponent = exponent_of(magnitude(larger(xx, yy)));
    xx *= power_of_two(-exponent), yy *= power_of_two(-exponent), xy *= power_of_two(-exponent);
    const Real overlap = abs_squared(xy), product = xx * yy;
    const bool needed = matters && overlap > fma(EPSILON * EPSILON * n, product, SMALLEST_NORMAL);
    Real shift;
    const Rotation<Scalar> g = jacobi_rotation(yy, xx, xy, shift);
    const bool is_large = n * overlap > EPSILON * product || n * abs_squared(g.sine) > EPSILON;
    const Real transfer = needed ? shift * power_of_two(exponent) : 0;
    return {{needed ? g.cosine : 1, needed ? g.sine : 0}, transfer, needed && is_large};
  }

  // x and y also change places.
  DEVICE void apply(Scalar &x, Scalar &y) const {
    Scalar first = y, second = x;
    rotation.apply(first, second);
    x = first, y = second;
  }
};

// The group `Threads` works on n <= ORDER rows. a(i, j) refers to an entry of A, whose rows are
// padded with zeros to ORDER entries, and c(i, k) to an entry of one of the `extra` columns. It
// leaves the rows' squared norms in `squares`, and returns whether it converged. A group that is
// not `active` keeps its rows. The caller scales A so that those squares stay in range.
//
// Within a sweep the norms are only updated, which can cancel. That makes some angles inexact, but
// never in the last sweep, whose rotations are all small.
template <class Threads, int ORDER, class A, class C>
DEVICE bool one_sided_jacobi(int n, A a, int extra, C c, Real *squares, Negligible negligible,
                             bool active) {
  constexpr int PARTS = Threads::SIZE >> ceil_log2(ORDER / 2);  // the lanes that hold a row
  constexpr int SHARE = (ORDER + PARTS - 1) / PARTS, CHAINS = (SHARE + 7) / 8, MOST_SWEEPS = 60;
  static_assert(PARTS >= 1 && PARTS <= LANES);
  const int part = Threads::thread_rank() % PARTS, home = Threads::thread_rank() / PARTS * 2 + 1;
  // The row for a place in the ordering, such that the visitors lie on different banks.
  const auto row = [&](int at) { return PARTS > 1 ? at : at / 2 + at % 2 * (n + 1) / 2; };
  const auto exists = [&](int e) { return (e + 1) * PARTS <= ORDER || part + e * PARTS < ORDER; };

  struct Row {
    Scalar entries[SHARE];
    Real squares;
  };
  const auto load = [&](Row &to, int i) {
    UNROLLED(e, 0, SHARE) if (exists(e)) to.entries[e] = a(i, part + e * PARTS);
    to.squares = squares[i];
  };
  const auto store = [&](const Row &from, int i) {
    UNROLLED(e, 0, SHARE) if (exists(e)) a(i, part + e * PARTS) = from.entries[e];
    if (part == 0) squares[i] = from.squares;
  };

  NO_UNROLL for (int sweep = 0;; ++sweep) {
    Threads::template each<ORDER>(n, [&](int i) {
      Real sum = 0;
      UNROLL_BY(8) for (int j = 0; j < ORDER; ++j) sum += abs_squared(a(i, j));
      squares[i] = sum;
    });
    Threads::sync();
    if (sweep == MOST_SWEEPS || !any_lane(active)) return !active;
    // Leaving pairs out slows the convergence if some rows lie near that bound.
    if (sweep == 8) negligible.both = 0;
    Row kept = {}, visitor = {};
    if (home < n) load(kept, row(home));
    bool is_disturbed = false;
    ROLLED(round, 0, n) {
      const int away = home - 1 + round % 2 * 2;
      const bool is_paired = active && larger(home, away) < n;
      if (is_paired) load(visitor, row(away));
      const Scalar overlap = Group<PARTS>::sum(dot<CHAINS>(kept.entries, visitor.entries));
      const auto g = RowRotation::of(kept.squares, visitor.squares, overlap, negligible, n);
      if constexpr (PARTS > 1) sync_wave();
      if (is_paired) {
        is_disturbed |= g.is_large;
        UNROLLED(e, 0, SHARE) g.apply(kept.entries[e], visitor.entries[e]);
        const Real leaving = kept.squares - g.transfer;
        kept.squares = visitor.squares + g.transfer, visitor.squares = leaving;
        store(visitor, row(away));
        NO_UNROLL for (int k = part; k < extra; k += PARTS)
          g.apply(c(row(home), k), c(row(away), k));
      }
      Threads::sync();
    }
    if (home < n) store(kept, row(home));
    active = Threads::any(is_disturbed);
    Threads::sync();
  }
}
