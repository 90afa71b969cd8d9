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

  // Scaling can cost a graded matrix's eigenvectors their small residuals. It is then left out.
  DEVICE void operator()(Index matrix) const {
    int code = 0;
    for (bool may_scale = true; !attempt(matrix, may_scale, code);) may_scale = false;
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

  DEVICE bool attempt(Index matrix, bool may_scale, int &code) const {
    const auto of_column = [&](int j) {
      int most = 0;
      for (int i = 0; i < n; ++i) most = larger(most, magnitude(h(i, j)));
      return most;
    };
    const int given = largest([&](int j) {
      for (int i = 0; i < n; ++i) h(i, j) = operands.a(matrix, i, j);
      return of_column(j);
    });
    if (!is_finite_magnitude(given)) return code = NOT_FINITE, true;
    Threads::each(1, [&](int) { balance(h, n, may_scale); });
    Threads::sync();
    const int e = exponent_of(largest(of_column));
    Threads::each(n, [&](int j) {
      for (int i = 0; i < n; ++i) h(i, j) *= power_of_two(-e);
      for (int i = 0; i < (VECTORS ? n : 0); ++i) z(i, j) = Real(i == j);
    });
    Threads::sync();

    const Schur<Threads, VECTORS> schur{h, z, w, n};
    schur.reduce_to_hessenberg(u);
    code = schur.iterate() ? 0 : NO_CONVERGENCE;
    if (code != 0) return !may_scale;
    Threads::each(n, [&](int j) { operands.w(matrix, j) = w[j] * power_of_two(e); });
    if constexpr (VECTORS) {
      Threads::each(n, [&](int j) {
        if (IS_COMPLEX || w[j].im > 0) substitute<Complex>(h, w[j], {x, j});
        else if (w[j].im == 0) substitute<Scalar>(h, w[j].re, {x, j});
      });
      Threads::sync();
      const bool is_scaled = largest([&](int j) { return balance.exponent[j] != 0; });
      const int shift = -exponent_of(given);
      return !largest([&](int j) {
        if (!IS_COMPLEX && w[j].im < 0) return false;
        if (IS_COMPLEX || w[j].im > 0) store_vector<Complex>(matrix, j);
        else store_vector<Scalar>(matrix, j);
        return is_scaled && !is_accurate(matrix, j, shifted(w[j], e + shift), power_of_two(shift));
      });
    }
    return true;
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

  // `scale` brings the caller's matrix near 1, and `value` is an eigenvalue of that.
  DEVICE bool is_accurate(Index matrix, int j, Complex value, Real scale) const {
    Real total = 0;
    ROLLED(i, 0, n) {
      Complex sum = -value * operands.v(matrix, i, j);
      for (int k = 0; k < n; ++k)
        sum = mul_add(operands.a(matrix, i, k) * scale, operands.v(matrix, k, j), sum);
      total += abs1(sum);
    }
    return total <= 16 * n * EPSILON;
  }
};

}  // namespace nonsymmetric
