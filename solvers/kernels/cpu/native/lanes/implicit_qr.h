// The implicit QR iteration with Wilkinson's shift, on tridiagonal matrices of norm near 1.
//
// Each lane works on its own last unreduced block. A sweep runs over the union of those blocks, and
// outside its own block a lane rotates by exactly the identity.

#pragma once

#include "tile.h"

namespace {

struct Givens {
  Real cosine, sine;
};

// Makes the rotation that zeroes g against f, and updates f. A pair whose squares are near
// underflow is negligible, and is left as it is.
INLINE Givens make_givens(Real &f, Real g, Mask is_inside) {
  const Real squares = add_square(f, g * g), length = sqrt(squares);
  const Mask rotates = is_inside & (squares > NEAR_UNDERFLOW);
  const Real cosine = select(rotates, f / length, splat(1));
  f = select(rotates, length, f);
  return {cosine, select(rotates, g / length, Real{})};
}

// Collects the rotations of several sweeps. They are then applied to a few rows of the eigenvectors
// at a time, which stay in the L1 cache.
class Rotations {
 public:
  // A tile without rows stands for no eigenvectors.
  INLINE Rotations(Scratch &scratch, Tile vectors)
      : vectors(vectors), waiting(scratch.take<Givens>(SWEEPS * vectors.cols)) {}

  // Returns room for the rotations of columns (first, first + 1) to (last - 1, last).
  INLINE Givens *add_sweep(int first, int last) {
    if (count == SWEEPS) apply();
    sweeps[count++] = {first, last};
    used += last - first;
    return waiting + used - (last - first);
  }

  void apply() {
    int i = 0;
    for (; i + BLOCK <= vectors.rows; i += BLOCK) apply_to_rows<BLOCK>(i);
    for (; i < vectors.rows; ++i) apply_to_rows<1>(i);
    count = used = 0;
  }

 private:
  static constexpr int SWEEPS = 16;

  // Real rotations treat real and imaginary parts alike.
  template <int ROWS> INLINE void apply_to_rows(int i) const {
    constexpr int CHAINS = ROWS * PARTS;
    const Index row_stride = vectors.row_stride * PARTS;
    const Givens *rotation = waiting;
    for (int sweep = 0; sweep < count; ++sweep) {
      Real *x = reinterpret_cast<Real *>(&vectors(i, sweeps[sweep].first)), left[CHAINS];
      const auto at = [&](int chain) { return chain / PARTS * row_stride + chain % PARTS; };
      UNROLLED for (int r = 0; r < CHAINS; ++r) left[r] = x[at(r)];
      for (int steps = sweeps[sweep].last - sweeps[sweep].first; steps > 0; --steps, x += PARTS) {
        const Real cosine = rotation->cosine, sine = rotation->sine;
        ++rotation;
        UNROLLED for (int r = 0; r < CHAINS; ++r) {
          const Real right = x[at(r) + PARTS];
          x[at(r)] = mul_add(cosine, left[r], sine * right);
          left[r] = mul_sub(sine, left[r], cosine * right);
        }
      }
      UNROLLED for (int r = 0; r < CHAINS; ++r) x[at(r)] = left[r];
    }
  }

  Tile vectors;
  Givens *waiting;
  struct {
    int first, last;
  } sweeps[SWEEPS];
  int count = 0, used = 0;
};

// Each lane's block has rows first..last, inclusive. In a lane that has converged, last is 0.
struct Unreduced {
  Real first, last, shift;
};

// Sets the negligible entries of e[0..end) to zero, and finds the last block between them.
INLINE Unreduced find_unreduced(const Real *d, Real *e, int end) {
  Real first = {}, last = {}, start = {}, row = {}, above = {}, beside = splat(1), corner = {};
  for (int i = 0; i < end; ++i) {
    const Real neighbours = absolute(d[i]) + absolute(d[i + 1]);
    const Mask is_kept =
        absolute(e[i]) > mul_add(neighbours, splat(EPSILON / 2), splat(EPSILON * EPSILON));
    row += 1;
    e[i] = select(is_kept, e[i], Real{});
    start = select(is_kept, start, row);
    first = select(is_kept, start, first), last = select(is_kept, row, last);
    above = select(is_kept, d[i], above), corner = select(is_kept, d[i + 1], corner);
    beside = select(is_kept, e[i], beside);
  }
  // Wilkinson's shift, without the usual division. It is then off by a rounding error of the gap,
  // which can only slow convergence, and still lets a sweep gain all the digits.
  const Real half_gap = (above - corner) / 2;
  const Real radius = with_sign_of(half_gap, sqrt(add_square(half_gap, beside * beside)));
  return {first, last, corner + (half_gap - radius)};
}

// Chases each lane's bulge down its block, within rows first..last.
INLINE void sweep(Real *d, Real *e, Unreduced block, int first, int last, Givens *rotations) {
  Givens rotation = {splat(1), Real{}};
  const auto &[cosine, sine] = rotation;
  Real row = splat(first), diagonal = d[first], beside = {};
  for (int i = first; i < last; ++i, row += 1) {
    const Mask starts = row == block.first, is_inside = (row >= block.first) & (row < block.last);
    Real pivot = select(starts, diagonal - block.shift, beside);
    const Real bulge = select(starts, e[i], sine * e[i]), below = cosine * e[i];
    *rotations++ = rotation = make_givens(pivot, bulge, is_inside);
    if (i > first) e[i - 1] = select(starts, beside, pivot);
    const Real mixed = mul_add(d[i + 1] - diagonal, sine, (below + below) * cosine);
    d[i] = mul_add(sine, mixed, diagonal);
    diagonal = mul_sub(sine, mixed, d[i + 1]);
    beside = mul_add(cosine, mixed, -below);
  }
  d[last] = diagonal, e[last - 1] = beside;
}

// Leaves the eigenvalues in d, in no order. Returns the lanes that have not converged.
INLINE Mask diagonalise(Real *d, Real *e, int n, Rotations &rotations) {
  for (int sweeps_left = 30 * n, end = n - 1;; --sweeps_left) {
    const Unreduced block = find_unreduced(d, e, end);
    const Mask is_unfinished = block.last > 0;
    if (!any(is_unfinished) || sweeps_left == 0) return rotations.apply(), is_unfinished;
    int first = 0;
    while (!any(block.last == splat(end))) --end;
    while (!any(is_unfinished & (block.first == splat(first)))) ++first;
    sweep(d, e, block, first, end, rotations.add_sweep(first, end));
  }
}

}  // namespace
