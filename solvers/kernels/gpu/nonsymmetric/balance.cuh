// Balancing, as xGEBAL does it: a permutation and a diagonal scaling that change no eigenvalue, and
// leave fewer of them to rounding. One thread does it.

#pragma once
#include "include/alone.cuh"
#include "include/range.cuh"

namespace nonsymmetric {

// Row i of the balanced matrix was row `origin[i]`, and has been divided by 2^exponent[i].
struct Balance {
  int *origin, *exponent;

  DEVICE void operator()(Square a, int n) const {
    ROLLED(i, 0, n) origin[i] = i, exponent[i] = 0;
    int first = 0, last = n - 1;
    // A row or a column with nothing beside the diagonal shows an eigenvalue, and moves outward.
    for (int i = last; i >= 0 && last > 0; --i)
      if (is_isolated(&a(i, 0), 1, i, 0, last)) exchange(a, n, i, last), i = last--;
    for (int j = first; j <= last && first < last; ++j)
      if (is_isolated(&a(0, j), a.pitch, j, first, last)) exchange(a, n, j, first), j = first++;
    ROLLED(sweep, 0, 64 + n) {
      bool has_changed = false;
      ROLLED(i, first, last + 1) has_changed |= even_out(a, n, i);
      if (!has_changed) break;
    }
  }

 private:
  static DEVICE bool is_isolated(const Scalar *line, int stride, int own, int first, int last) {
    ROLLED(k, first, last + 1) if (k != own && line[k * stride] != Scalar(0)) return false;
    return true;
  }

  DEVICE void exchange(Square a, int n, int i, int j) const {
    ROLLED(k, 0, n) swap_if(true, a(i, k), a(j, k));
    ROLLED(k, 0, n) swap_if(true, a(k, i), a(k, j));
    swap_if(true, origin[i], origin[j]);
  }

  // The sizes count the diagonal, so a row is not scaled for the sake of negligible entries.
  DEVICE bool even_out(Square a, int n, int i) const {
    int row = 0, column = 0;
    ROLLED(k, 0, n) row = larger(row, magnitude(a(i, k)));
    ROLLED(k, 0, n) column = larger(column, magnitude(a(k, i)));
    const int e = (row - column) / (2 << EXPONENT_SHIFT);
    if (e == 0 || row == 0 || column == 0) return false;
    ROLLED(k, 0, n) {
      if (k != i) a(i, k) = shifted(a(i, k), -e), a(k, i) = shifted(a(k, i), e);
    }
    exponent[i] += e;
    return true;
  }
};

}  // namespace nonsymmetric
