// What the fused kernels make of A = U S V^H.
//
// They all find V first, and then U by the QR factorisation of A V, whose columns descend in norm.
// Rounding leaves R within eps |A| of S, and U is orthonormal whatever the rank.

#pragma once
#include "include/convergence.cuh"

namespace singular {

// What `left` and `right` get.
enum Kind {
  VALUES,    // nothing
  FACTORS,   // U and V^H
  INVERSE,   // U S^+ V^H, which for conj(A) is the transpose of A's pseudo-inverse
  POLAR,     // U V^H and V S V^H
  ROTATION,  // U V^H, with the last vector turned round if that would reflect
};

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> left, right;
  Batch<Real> s;
  Batch<int> rank;
  Status status;
  Index count, rows, columns, left_columns, right_rows;
  Index hermitian;  // whether only one triangle is given
  Index conjugate;  // whether to decompose conj(A)
  double rcond;
};

// The entry of S^+.
DEVICE Real inverse_above(Real value, Real cutoff) { return value > cutoff ? 1 / value : 0; }

}  // namespace singular
