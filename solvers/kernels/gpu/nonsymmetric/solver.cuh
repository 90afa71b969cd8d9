// The eigenvalues and eigenvectors of any square matrix. The CPU runs this code too.

#pragma once
#include "nonsymmetric/balance.cuh"
#include "nonsymmetric/vectors.cuh"

namespace nonsymmetric {

struct Operands {
  Batch<const Scalar> a;
  Batch<Complex> w, v;
  Status status;
};

template <class Threads, bool VECTORS> struct Solver {
  // plans.py has the same formula.
  static DEVICE Index workspace_size(Index n) {
    return n * ((VECTORS ? (n | 1) + (n + 3 | 1) : n | 1) + 6) + 2;
  }

  const Operands &operands;
  int n;
  Complex *w;
  Square h, z;
  Square x;  // the Schur form's eigenvectors, as rows that end below its subdiagonal
  Scalar *u;
  Balance balance;
  int *notes;  // one for each row or column

  // The workspace need only be aligned as a Scalar is.
  DEVICE Solver(const Operands &operands, int n, Scalar *workspace) : operands(operands), n(n) {
    workspace += reinterpret_cast<Index>(workspace) % sizeof(Complex) / sizeof(Scalar);
    w = reinterpret_cast<Complex *>(workspace), u = workspace + 2 * n;
    int *const integers = reinterpret_cast<int *>(u + n);
    balance = {integers, integers + n}, notes = integers + 2 * n;
    x = {u + 4 * n, n + 3 * VECTORS | 1}, h = {x.data + 3 * VECTORS, x.pitch};
    z = {x.data + n * x.pitch, n | 1};
  }

  // A group without a matrix keeps step with the others, on zeros.
  DEVICE void operator()(Index matrix, bool is_present = true) const {
    const int code = solve(matrix, is_present);
    Threads::each(is_present ? n : 0, [&](int j) {
      if (j == 0) operands.status.report(matrix, code);
      operands.w(matrix, j) = code ? not_a_number<Complex>() : w[j];
      if (VECTORS) store_vector(matrix, j, code);
    });
    Threads::sync();
  }

 private:
  // The largest of what note(j) gives for the columns.
  template <class Note> DEVICE int largest(Note note) const {
    Threads::each(n, [&](int j) { notes[j] = note(j); });
    Threads::sync();
    int most = 0;
    for (int j = 0; j < n; ++j) most = larger(most, notes[j]);
    Threads::sync();
    return most;
  }

  // Returns the failure code. A matrix that is not finite becomes zero.
  DEVICE int solve(Index matrix, bool is_present) const {
    const auto of_column = [&](int j) {
      int most = 0;
      for (int i = 0; i < n; ++i) most = larger(most, magnitude(h(i, j)));
      return most;
    };
    const bool is_valid = is_finite_magnitude(largest([&](int j) {
      for (int i = 0; i < n; ++i) h(i, j) = is_present ? operands.a(matrix, i, j) : Scalar(0);
      return of_column(j);
    }));
    if (!is_valid) Threads::each(n, [&](int j) { ROLLED(i, 0, n) h(i, j) = 0; });
    Threads::sync();
    Threads::each(1, [&](int) { balance(h, n); });
    Threads::sync();
    const int e = exponent_of(largest(of_column));
    Threads::each(n, [&](int j) {
      for (int i = 0; i < n; ++i) h(i, j) *= power_of_two(-e);
      for (int i = 0; i < (VECTORS ? n : 0); ++i) z(i, j) = Real(i == j);
    });
    Threads::sync();

    const Schur<Threads, VECTORS> schur{h, z, w, n};
    schur.reduce_to_hessenberg(u);
    const int code = !schur.iterate() ? NO_CONVERGENCE : is_valid ? 0 : NOT_FINITE;
    if constexpr (VECTORS) find_vectors(code ? 0 : n);
    Threads::each(code ? 0 : n, [&](int j) {
      notes[j] = IS_COMPLEX ? 0 : (w[j].im > 0) - (w[j].im < 0);
      w[j] *= power_of_two(e);
    });
    return code;
  }

  // They end as the rows of z. A real matrix's conjugate pair has the real and the imaginary part.
  DEVICE void find_vectors(int count) const {
    Threads::each(count, [&](int j) {
      if (IS_COMPLEX || w[j].im > 0) substitute<Complex>(h, w[j], {x, j});
      else if (w[j].im == 0) substitute<Scalar>(h, w[j].re, {x, j});
    });
    Threads::sync();
    // Each row takes only earlier ones, and a thread keeps to its own columns.
    for (int j = count - 1; j >= 0; --j) {
      const int first = j - (!IS_COMPLEX && w[j].im < 0);
      if (first == j) Threads::each(n, [&](int i) { z(j, i) *= x(j, j); });
      else
        Threads::each(n, [&](int i) {
          const Scalar above = z(first, i), below = z(j, i);
          z(first, i) = mul_add(x(first, first), above, x(first, j) * below);
          z(j, i) = mul_add(x(j, first), above, x(j, j) * below);
        });
      ROLLED(row, first, j + 1)
        Threads::each(n, [&](int i) {
          Scalar sum = z(row, i);
          for (int k = 0; k < first; ++k) sum = mul_add(x(row, k), z(k, i), sum);
          z(row, i) = sum;
        });
      j = first;
    }
    Threads::sync();
    Threads::each(count, [&](int j) {
      if (IS_COMPLEX || w[j].im > 0) normalise<Complex>({z, j}, n, balance.exponent);
      else if (w[j].im == 0) normalise<Scalar>({z, j}, n, balance.exponent);
    });
    Threads::sync();
  }

  // notes[j] is the sign of a real matrix's imaginary part.
  DEVICE void store_vector(Index matrix, int j, int code) const {
    const int side = code ? 0 : notes[j], row = j - (side < 0);
    ROLLED(i, 0, n) {
      Complex entry = code ? not_a_number<Complex>() : Complex(z(row, i));
      if (side) entry.im = side * real(z(row + 1, i));
      operands.v(matrix, balance.origin[i], j) = entry;
    }
  }
};

}  // namespace nonsymmetric
