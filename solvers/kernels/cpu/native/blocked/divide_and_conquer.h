// Cuppen's divide and conquer (xSTEDC's method) for a tridiagonal matrix of norm near 1, n <= 1024.
//
// LAPACK's xLAED4 finds each root of the secular equation. The eigenvectors come from the weights
// for which those roots are exact (Gu and Eisenstat), which makes them orthogonal.

#pragma once

#include "../lapack/routines.h"
#include "gemm.h"

namespace {

class DivideAndConquer {
 public:
  DivideAndConquer(const Lapack &lapack, const Gemm &multiply, Scratch &scratch, Index n)
      : lapack(lapack),
        multiply(multiply),
        old(new_matrix<Number>(scratch, n, n)),
        coefficients(new_matrix<Number>(scratch, n, n)),
        z(scratch.take<Number>(n)),
        poles(scratch.take<Number>(n)),
        weights(scratch.take<Number>(n)),
        spare(scratch.take<Number>(n)),
        order(scratch.take<int>(n)),
        kept(scratch.take<int>(n)),
        halves(scratch.take<int>(n)) {}

  // Leaves the eigenvalues in d, ascending, and their vectors in q. Returns whether it converged.
  bool operator()(Number *d, const Number *e, Reals q) const {
    for (Index j = 0; j < q.cols; ++j) memset(&q(0, j), 0, q.rows * sizeof(Number));
    if (!divide(d, e, q)) return false;
    sort(d, q.cols);
    copy(elements(q), elements(old));
    memcpy(spare, d, q.cols * sizeof(Number));
    for (Index j = 0; j < q.cols; ++j) d[j] = spare[order[j]], copy_column(old, order[j], q, j);
    return true;
  }

 private:
  // This says in which half of the rows an eigenvector is not zero.
  enum { DEFLATED, UPPER, LOWER, BOTH };

  static void copy_column(Reals source, Index from, Reals target, Index to) {
    memcpy(&target(0, to), &source(0, from), min(source.rows, target.rows) * sizeof(Number));
  }

  // Insertion sort is enough, since d is a few ascending runs and a merge is quadratic anyway.
  void sort(const Number *d, int n) const {
    for (int j = 0, i; j < n; order[i] = j++)
      for (i = j; i > 0 && d[order[i - 1]] > d[j]; --i) order[i] = order[i - 1];
  }

  bool divide(Number *d, const Number *e, Reals q) const {
    const int n = q.cols, half = n / 2;
    if (n == 1) return q(0, 0) = 1, true;
    const Number coupling = e[half - 1];
    d[half - 1] -= fabs(coupling), d[half] -= fabs(coupling);
    return divide(d, e, q.part(0, 0, half, half)) &&
           divide(d + half, e + half, q.from(half, half)) && merge(d, coupling, q);
  }

  // Deflates the eigenpairs that rho z z^T does not change, after rotating z out of one of each
  // close pair of poles. Returns the number of the others, which `kept` lists in ascending order.
  int deflate(Number *d, Number rho, Reals q) const {
    const int n = q.cols;
    Number largest = 0;
    for (int j = 0; j < n; ++j) largest = max(largest, max<Number>(fabs(d[j]), fabs(z[j])));
    const Number tolerance = 4 * EPSILON * largest;
    int count = 0;
    sort(d, n);
    for (int step = 0; step < n; ++step) {
      const int j = order[step], i = count > 0 ? kept[count - 1] : j;
      if (rho * fabs(z[j]) <= tolerance) {
        halves[j] = DEFLATED;
        continue;
      }
      const Number length = sqrt(z[i] * z[i] + z[j] * z[j]), c = z[j] / length, s = -z[i] / length;
      if (i != j && fabs((d[j] - d[i]) * c * s) <= tolerance) {
        Number *const x = &q(0, i), *const y = &q(0, j);
        _Pragma("omp simd") for (int row = 0; row < n; ++row) {
          const Number first = x[row], second = y[row];
          x[row] = c * first + s * second, y[row] = c * second - s * first;
        }
        const Number shift = (d[j] - d[i]) * s * s;
        d[i] += shift, d[j] -= shift, z[j] = length;
        halves[j] |= halves[i], halves[i] = DEFLATED;
        --count;
      }
      kept[count++] = j;
    }
    return count;
  }

  // Finds the eigensystem of diag(poles) + rho weights weights^T. Entry i goes to row order[i].
  bool solve_secular(Number rho, Number *roots, Reals u) const {
    // Without these copies, the compiler must assume that a store can change the members.
    Number *const z = this->z, *const poles = this->poles, *const weights = this->weights;
    const int *const order = this->order;
    const Index k = u.cols;
    const Number squares = dot(weights, weights, k), scaled_rho = rho * squares;
    for (Index i = 0; i < k; ++i) weights[i] /= sqrt(squares), z[i] = -1;
    for (Index j = 0; j < k; ++j) {
      Number *const gaps = &u(0, j);
      if (lapack.checked(LAED4, k, j + 1, poles, weights, gaps, &scaled_rho, roots + j))
        return false;
      if (k <= 2) continue;  // Then xLAED4 gives the eigenvector itself in place of the gaps.
      // xLAED4 updates each gap separately. After a long step they no longer belong to one root,
      // which can cost half the digits of orthogonality. So we derive them all from the smallest.
      const Index nearest = j + (j + 1 < k && fabs(gaps[j + 1]) < fabs(gaps[j]));
      const Number origin = poles[nearest], least = gaps[nearest];
      _Pragma("omp simd") for (Index i = 0; i < k; ++i) gaps[i] = (poles[i] - origin) + least;
      _Pragma("omp simd") for (Index i = 0; i < j; ++i) z[i] *= gaps[i] / (poles[i] - poles[j]);
      z[j] *= gaps[j];
      _Pragma("omp simd") for (Index i = j + 1; i < k; ++i) z[i] *= gaps[i] / (poles[i] - poles[j]);
    }
    for (Index i = 0; k > 2 && i < k; ++i) weights[i] = copysign(sqrt(z[i]), weights[i]);
    for (Index j = 0; j < k; ++j) {
      Number *const column = &u(0, j);
      double sum = 0;
      if (k <= 2) memcpy(z, column, k * sizeof(Number));
      else _Pragma("omp simd") for (Index i = 0; i < k; ++i) z[i] = weights[i] / column[i];
      _Pragma("omp simd reduction(+ : sum)") for (Index i = 0; i < k; ++i)
        sum += double(z[i]) * z[i];
      const Number scale = 1 / sqrt(sum);
      for (Index i = 0; i < k; ++i) column[order[i]] = z[i] * scale;
    }
    return true;
  }

  bool merge(Number *d, Number coupling, Reals q) const {
    const int n = q.cols, half = n / 2;
    for (int j = 0; j < n; ++j) {
      halves[j] = j < half ? UPPER : LOWER;
      z[j] = M_SQRT1_2 * (j < half ? q(half - 1, j) : coupling < 0 ? -q(half, j) : q(half, j));
    }
    const Number rho = 2 * fabs(coupling);
    const int count = deflate(d, rho, q);

    // Columns are grouped as UPPER, BOTH, LOWER, so that the products can skip their zeros.
    int sizes[4] = {};
    for (int i = 0; i < count; ++i) ++sizes[halves[kept[i]]];
    int next[4] = {count, 0, count - sizes[LOWER], sizes[UPPER]};
    for (int i = 0; i < count; ++i) {
      poles[i] = d[kept[i]], weights[i] = z[kept[i]], order[i] = next[halves[kept[i]]]++;
      copy_column(q, kept[i], old, order[i]);
    }
    // The deflated pairs move to the end, from the last so that none is overwritten.
    for (int j = n - 1, to = n - 1; j >= 0; --j) {
      if (halves[j] != DEFLATED) continue;
      if (to != j) d[to] = d[j], copy_column(q, j, q, to);
      --to;
    }
    if (count == 0) return true;

    const Reals u = coefficients.part(0, 0, count, count), result = q.columns(0, count);
    if (!solve_secular(rho, d, u)) return false;
    const int upper = count - sizes[LOWER], skipped = sizes[UPPER];
    multiply(1, old.part(0, 0, half, upper), u.top(upper), false, result.top(half));
    multiply(1, old.part(half, skipped, n - half, count - skipped), u.from(skipped, 0), false,
             result.from(half, 0));
    return true;
  }

  const Lapack &lapack;
  const Gemm &multiply;
  const Reals old, coefficients;
  Number *const z, *const poles, *const weights, *const spare;
  int *const order, *const kept, *const halves;
};

}  // namespace
