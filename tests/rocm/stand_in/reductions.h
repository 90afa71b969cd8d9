// The reductions that rocSOLVER does less carefully than LAPACK, with the same weaknesses.

#pragma once
#include "routine.h"

template <class T> T conjugate(T x) {
  if constexpr (IS_COMPLEX<T>) return std::conj(x);
  else return x;
}

// Packed matrices of the stand-in's own.
template <class T> struct Square : Matrices<T> {
  std::vector<T> storage;
  explicit Square(int n) : Matrices<T>{nullptr, n, n, n, 0}, storage(size_t(n) * n) {
    this->data = storage.data();
    for (int i = 0; i < n; ++i) (*this)(i, i) = 1;
  }
};

// I - tau v v^H, whose adjoint takes a vector to beta e_1.
template <class T> struct Reflector {
  std::vector<T> v;
  T tau = 0, beta;

  // The norm is the root of a plain sum of squares, which underflows.
  template <class Element> Reflector(int length, Element x) : v(length), beta(x(0)) {
    Real<T> squares = std::imag(beta) * std::imag(beta);
    for (int i = 1; i < length; ++i) v[i] = x(i), squares += std::real(v[i] * conjugate(v[i]));
    if (squares > 0) {
      const T alpha = beta;
      const Real<T> norm = std::sqrt(squares + std::real(alpha) * std::real(alpha));
      beta = std::real(alpha) >= 0 ? -norm : norm;
      tau = (beta - alpha) / std::real(beta);
      const T scale = T(1) / (alpha - beta);
      for (T &element : v) element *= scale;
    }
    v[0] = 1;
  }

  // a = H^H a, on the last rows and on the columns from `first`.
  void from_left(Matrices<T> a, int first = 0) const {
    const int length = v.size(), top = a.rows - length;
    for (int j = first; j < a.cols && tau != T(0); ++j) {
      T sum = 0;
      for (int i = 0; i < length; ++i) sum += conjugate(v[i]) * a(top + i, j);
      sum *= conjugate(tau);
      for (int i = 0; i < length; ++i) a(top + i, j) -= v[i] * sum;
    }
  }

  // a = a H, on the last columns.
  void from_right(Matrices<T> a) const {
    const int length = v.size(), left = a.cols - length;
    for (int i = 0; i < a.rows && tau != T(0); ++i) {
      T sum = 0;
      for (int j = 0; j < length; ++j) sum += a(i, left + j) * v[j];
      sum *= tau;
      for (int j = 0; j < length; ++j) a(i, left + j) -= sum * conjugate(v[j]);
    }
  }
};

template <class T> void factor_qr(Matrices<T> a, Matrices<T> tau) {
  for (int k = 0; k < tau.rows; ++k) {
    const Reflector<T> h(a.rows - k, [&](int i) { return a(k + i, k); });
    h.from_left(a, k + 1);
    for (int i = k + 1; i < a.rows; ++i) a(i, k) = h.v[i - k];
    a(k, k) = h.beta, tau(k) = h.tau;
  }
}

// a = q t q^H, from a's lower triangle. The lower triangle of t replaces it.
template <class T> void tridiagonalise(Matrices<T> a, Matrices<T> q) {
  const int n = a.rows;
  for (int j = 0; j < n; ++j)
    for (int i = 0; i < j; ++i) a(i, j) = conjugate(a(j, i));
  for (int k = 0; k + 1 < n; ++k) {
    const Reflector<T> h(n - k - 1, [&](int i) { return a(k + 1 + i, k); });
    h.from_left(a, k + 1), h.from_right(a), h.from_right(q);
    for (int i = k + 1; i < n; ++i) a(i, k) = i == k + 1 ? h.beta : 0;
  }
}

// a = u b v^H for a square matrix, which the upper bidiagonal b replaces.
template <class T> void bidiagonalise(Matrices<T> a, Matrices<T> u, Matrices<T> v) {
  const int n = a.rows;
  for (int k = 0; k < n; ++k) {
    const Reflector<T> h(n - k, [&](int i) { return a(k + i, k); });
    h.from_left(a, k + 1), h.from_right(u);
    for (int i = k; i < n; ++i) a(i, k) = i == k ? h.beta : 0;
    if (k + 1 == n) break;
    const Reflector<T> g(n - k - 1, [&](int j) { return conjugate(a(k, k + 1 + j)); });
    g.from_right(a), g.from_right(v);
    for (int j = k + 1; j < n; ++j) a(k, j) = j == k + 1 ? g.beta : 0;
  }
}

// It multiplies by a pivot's reciprocal, however small the pivot, and goes on past a zero one.
template <class T> int factor_lu(Matrices<T> a, Matrices<int> pivots) {
  const auto size = [](T x) { return std::abs(std::real(x)) + std::abs(std::imag(x)); };
  int info = 0;
  for (int k = 0; k < pivots.rows; ++k) {
    int pivot = k;
    for (int i = k + 1; i < a.rows; ++i)
      if (size(a(i, k)) > size(a(pivot, k))) pivot = i;
    pivots(k) = pivot + 1;
    for (int j = 0; j < a.cols; ++j) std::swap(a(k, j), a(pivot, j));
    if (a(k, k) == T(0) && !info) info = k + 1;
    const T reciprocal = a(k, k) == T(0) ? T(1) : T(1) / a(k, k);
    for (int i = k + 1; i < a.rows; ++i) a(i, k) *= reciprocal;
    for (int j = k + 1; j < a.cols; ++j)
      for (int i = k + 1; i < a.rows; ++i) a(i, j) -= a(i, k) * a(k, j);
  }
  return info;
}
