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
  static DEVICE Index workspace_size(Index n) { return n * ((VECTORS ? 3 : 1) * (n | 1) + 6) + 2; }

  const Operands &operands;
  int n;
  Complex *w;
  Square h, z, x;
  Scalar *u;
  Balance balance;
  int *notes;  // one for each row or column

  // The workspace need only be aligned as a Scalar is.
  DEVICE Solver(const Operands &operands, int n, Scalar *workspace) : operands(operands), n(n) {
    workspace += reinterpret_cast<Index>(workspace) % sizeof(Complex) / sizeof(Scalar);
    const int pitch = n | 1, step = VECTORS * n * pitch;
    w = reinterpret_cast<Complex *>(workspace), u = workspace + 2 * n;
    int *const integers = reinterpret_cast<int *>(u + n);
    balance = {integers, integers + n}, notes = integers + 2 * n;
    h = {u + 4 * n, pitch}, z = {h.data + step, pitch}, x = {z.data + step, pitch};
  }

  DEVICE void operator()(Index matrix) const {
    const int code = solve(matrix);
    if (code != 0)
      Threads::each(n, [&](int j) {
        operands.w(matrix, j) = not_a_number<Complex>();
        ROLLED(i, 0, VECTORS ? n : 0) operands.v(matrix, i, j) = not_a_number<Complex>();
      });
    Threads::each(1, [&](int) { operands.status.report(matrix, code); });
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

  // Returns the failure code.
  DEVICE int solve(Index matrix) const {
    const auto of_column = [&](int j) {
      int most = 0;
      for (int i = 0; i < n; ++i) most = larger(most, magnitude(h(i, j)));
      return most;
    };
    const int given = largest([&](int j) {
      for (int i = 0; i < n; ++i) h(i, j) = operands.a(matrix, i, j);
      return of_column(j);
    });
    if (!is_finite_magnitude(given)) return NOT_FINITE;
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
    if (!schur.iterate()) return NO_CONVERGENCE;
    Threads::each(n, [&](int j) { operands.w(matrix, j) = w[j] * power_of_two(e); });
    if constexpr (VECTORS) {
      Threads::each(n, [&](int j) {
        if (IS_COMPLEX || w[j].im > 0) substitute<Complex>(h, w[j], {x, j});
        else if (w[j].im == 0) substitute<Scalar>(h, w[j].re, {x, j});
      });
      Threads::sync();
      Threads::each(n, [&](int j) {
        if (IS_COMPLEX || w[j].im > 0) store_vector<Complex>(matrix, j);
        else if (w[j].im == 0) store_vector<Scalar>(matrix, j);
      });
    }
    return 0;
  }

  // The Schur form is no longer needed, so its row j takes the vector.
  template <class T> DEVICE void store_vector(Index matrix, int j) const {
    const Row<T> weights{x, j}, y{h, j};
    for (int i = 0; i < n; ++i) y.set(i, 0);
    ROLLED(k, 0, j + 1 + Row<T>::IS_SPLIT) {
      const T weight = weights[k];
      INDEPENDENT for (int i = 0; i < n; ++i) y.set(i, mul_add(z(k, i), weight, y[i]));
    }
    normalise(y, n, balance.exponent);
    ROLLED(i, 0, n) {
      operands.v(matrix, balance.origin[i], j) = y[i];
      if (Row<T>::IS_SPLIT) operands.v(matrix, balance.origin[i], j + 1) = conj(y[i]);
    }
  }
};

}  // namespace nonsymmetric
