// The Schur form of a matrix whose largest entry is near 1: Hessenberg reduction, and Francis's
// double shifts. A real matrix keeps a 2 x 2 block for each pair of complex eigenvalues.
//
// Every thread works out each reflector and each decision for itself. They share out the rows and
// the columns that a reflector changes. Groups that share a wave must reach each barrier together,
// so a loop goes on while `Threads::any` of them needs it, and the others idle through it.

#pragma once
#include "include/alone.cuh"
#include "include/newton.cuh"

namespace nonsymmetric {

// An entry below this is dropped. Products of two larger ones do not underflow.
constexpr Real NEGLIGIBLE = IS_DOUBLE ? 0x1p-485 : 0x1p-51;
// These count the steps since the last eigenvalue was found.
constexpr int MOST_STEPS = 300;
constexpr int STEPS_BEFORE_EXCEPTION = 10;

DEVICE Real root(Real x) { return sqrt(x); }
DEVICE Complex root(Complex x) {
  if (x == Complex(0)) return 0;
  const int half = exponent_of(magnitude(x)) / 2;
  x = times_power_of_two(x, -2 * half);
  const Real big = sqrt((sqrt(abs_squared(x)) + fabs(x.re)) / 2), small = x.im / (2 * big);
  return (x.re >= 0 ? Complex(big, small) : Complex(small, big)) * power_of_two(half);
}

// I - tau u u^H, which takes a vector to (beta, 0, ...). u starts with 1, and goes on with the rest
// of the vector times `scale` and then `factor`.
struct ScaledReflector {
  Real tau, scale;
  Scalar beta, factor;

  // entry(i) is the vector's, and `tail` is the magnitude of all but the first.
  template <class Entry> DEVICE ScaledReflector(int length, int tail, Entry entry) {
    const int e = exponent_of(larger(tail, magnitude(entry(0))));
    scale = power_of_two(-e);
    const Scalar first = entry(0) * scale;
    Real squares = abs_squared(first);
    const Real size = IS_COMPLEX ? sqrt(squares) : abs1(first);
    const Scalar phase = !IS_COMPLEX               ? Scalar(copysign(Real(1), real(first)))
                         : squares > SAFE_SQUARES ? first / size
                                                  : Scalar(1);
    for (int i = 1; i < length; ++i) squares += abs_squared(entry(i) * scale);
    const Real norm = square_root(squares);
    tau = 1 + size * reciprocal(norm), factor = conj(phase) * reciprocal(size + norm);
    beta = phase * (-norm * power_of_two(e));
  }

  DEVICE Scalar element(Scalar x) const { return x * scale * factor; }
};

template <class Threads, bool VECTORS> struct Schur {
  Square h, z;  // `z` is transposed: its rows are the Schur vectors.
  Complex *w;
  int n;

  // `u` is a workspace of n.
  DEVICE void reduce_to_hessenberg(Scalar *u) const {
    ROLLED(k, 1, n - 1) {
      const int length = n - k;
      int tail = 0;
      for (int i = 1; i < length; ++i) tail = larger(tail, magnitude(h(k + i, k - 1)));
      const ScaledReflector p(tail ? length : 1, tail, [&](int i) { return h(k + i, k - 1); });
      Threads::sync();
      Threads::each(length, [&](int i) {
        u[i] = i == 0 ? Scalar(1) : p.element(h(k + i, k - 1));
        if (i > 0 || tail) h(k + i, k - 1) = i == 0 ? p.beta : Scalar(0);
      });
      Threads::sync();
      if (!Threads::any(tail)) continue;
      const auto reflect = [&](Scalar *x, int stride, bool from_right) {
        Scalar sum = 0;
        for (int i = 0; i < length; ++i)
          sum = mul_add(conj_if(!from_right, u[i]), x[i * stride], sum);
        sum *= -p.tau;
        for (int i = 0; i < length; ++i)
          x[i * stride] = mul_add(conj_if(from_right, u[i]), sum, x[i * stride]);
      };
      if (tail) Threads::each(length, [&](int j) { reflect(&h(k, k + j), h.pitch, false); });
      Threads::sync();
      if (tail) Threads::each(n, [&](int i) { reflect(&h(i, k), 1, true); });
      if (tail && VECTORS) Threads::each(n, [&](int i) { reflect(&z(k, i), z.pitch, true); });
      Threads::sync();
    }
  }

  // Fills `w`, and returns whether it converged. Without VECTORS, `h` ends as no Schur form.
  DEVICE bool iterate() const {
    bool has_stalled = false;
    for (int last = n - 1, steps = 0; Threads::any(last > 0);) {
      int first = last;
      while (first > 0 && !splits_at(first, steps)) --first;
      Threads::sync();
      Threads::each(first > 0, [&](int) { h(first, first - 1) = 0; });
      Threads::sync();
      const bool is_done = last > 0 && first + 1 >= last;
      if (Threads::any(is_done)) {
        if (is_done) last = first - 1, steps = 0;
      } else {
        if (last > 0 && ++steps > MOST_STEPS) has_stalled = true, last = 0;
        const bool is_least = n <= 3 || last <= 2;  // An idle group also takes this block.
        sweep(is_least ? 0 : first, is_least ? 2 : last, steps, last > 0);
      }
    }
    // The blocks that are left wait until now, when all the matrices in a wave have theirs.
    Threads::each(n, [&](int j) { w[j] = h(j, j); });
    for (int k = 0; k + 1 < n; ++k) {
      const bool is_pair = h(k + 1, k) != Scalar(0);
      Threads::sync();
      if (Threads::any(is_pair)) finish_pair(k, is_pair);
    }
    return !has_stalled;
  }

 private:
  // The test is against the neighbours, which keeps a graded matrix's small eigenvalues. If that
  // stalls, it is against the whole matrix.
  DEVICE bool splits_at(int k, int steps) const {
    const Real near = abs1(h(k - 1, k - 1)) + abs1(h(k, k));
    const Real least = steps > 2 * STEPS_BEFORE_EXCEPTION ? EPSILON : NEGLIGIBLE;
    return abs1(h(k, k - 1)) <= larger(EPSILON * near, least);
  }

  // The 2 x 2 block from row k on has the eigenvalues d + half +- the root of `discriminant`.
  struct Block {
    Scalar d, half, product, discriminant;

    DEVICE Block(Square h, int k)
        : d(h(k + 1, k + 1)), half((h(k, k) - d) * Real(0.5)), product(h(k, k + 1) * h(k + 1, k)),
          discriminant(mul_add(half, half, product)) {}

    DEVICE bool splits() const { return IS_COMPLEX || real(discriminant) >= 0; }
    // If it splits, these are what the eigenvalue farther from d exceeds it by, and the other.
    DEVICE Scalar excess() const {
      const Scalar r = root(discriminant);
      return real(conj(half) * r) < 0 ? half - r : half + r;
    }
    DEVICE Scalar nearer(Scalar excess) const {
      const Real scale = power_of_two(-exponent_of(magnitude(excess)));
      excess *= scale;
      return excess == Scalar(0) ? d : d - product * scale * conj(excess) / abs_squared(excess);
    }
  };

  DEVICE void finish_pair(int k, bool is_active) const {
    const Block block(h, k);
    const bool splits = is_active && block.splits();
    if (is_active && !splits) {
      const Complex value(real(block.d + block.half), sqrt(-real(block.discriminant)));
      Threads::each(1, [&](int) { w[k] = value, w[k + 1] = conj(value); });
    }
    const Scalar excess = splits ? block.excess() : Scalar(0), below = h(k + 1, k);
    Threads::sync();
    if (VECTORS && Threads::any(splits)) reflect<2>(k, k, k + 1, excess, below, 0, splits);
    Threads::each(splits, [&](int) {
      w[k] = h(k, k) = block.d + excess, w[k + 1] = h(k + 1, k + 1) = block.nearer(excess);
      h(k + 1, k) = 0;
    });
    Threads::sync();
  }

  // The shifts are the eigenvalues of a 2 x 2 matrix with the diagonal a, d and that `product`.
  DEVICE void sweep(int first, int last, int steps, bool is_active) const {
    const Block block(h, last - 1);
    Scalar a = h(last - 1, last - 1), d = block.d, product = block.product;
    if (steps % STEPS_BEFORE_EXCEPTION == 0) {
      const int k = steps % (2 * STEPS_BEFORE_EXCEPTION) ? last : first + 2;
      const Real size = abs1(h(k, k - 1)) + abs1(h(k - 1, k - 2));
      a = d = (k == last ? d : h(first, first)) + Scalar(Real(0.75) * size);
      product = Real(-0.4375) * size * size;
    } else if (IS_COMPLEX ? steps > STEPS_BEFORE_EXCEPTION / 2 : block.splits()) {
      // Two shifts that mirror each other would stall on a spectrum that does.
      a = d = block.nearer(block.excess()), product = 0;
    }
    const Scalar corner = h(first, first), below = h(first + 1, first);
    a -= corner, d -= corner;
    Scalar x = mul_add(a, d, mul_add(h(first, first + 1), below, -product));
    Scalar y = below * (h(first + 1, first + 1) - corner - a - d);
    Scalar t = below * h(first + 2, first + 1);
    Threads::sync();
    for (int k = first; Threads::any(is_active && k + 1 < last); ++k) {
      const bool goes_on = is_active && k + 1 < last;
      reflect<3>(k, first, last, x, y, t, goes_on);
      if (goes_on) x = h(k + 1, k), y = h(k + 2, k), t = k + 3 <= last ? h(k + 3, k) : Scalar(0);
    }
    reflect<2>(last - 1, first, last, x, y, 0, is_active);
  }

  // The similarity on rows k and on that clears y and t, within the block from `first` to `last`.
  template <int LENGTH>
  DEVICE void reflect(int k, int first, int last, Scalar x, Scalar y, Scalar t,
                      bool is_active) const {
    const int tail = is_active ? larger(magnitude(y), magnitude(t)) : 0;
    const ScaledReflector p(LENGTH, tail, [&](int i) { return i == 0 ? x : i == 1 ? y : t; });
    const Scalar second = p.element(y), third = p.element(t);
    const auto apply = [&](Scalar *line, int stride, Scalar u, Scalar v) {
      const Scalar a = line[0], b = line[stride], c = LENGTH == 3 ? line[2 * stride] : Scalar(0);
      Scalar sum = mul_add(conj(u), b, a);
      if (LENGTH == 3) sum = mul_add(conj(v), c, sum);
      sum *= -p.tau;
      line[0] = a + sum, line[stride] = mul_add(u, sum, b);
      if (LENGTH == 3) line[2 * stride] = mul_add(v, sum, c);
    };
    const int top = VECTORS ? 0 : first, right = VECTORS ? n - 1 : last;
    if (tail)
      Threads::each(right + 1 - k, [&](int j) { apply(&h(k, k + j), h.pitch, second, third); });
    Threads::sync();
    if (tail) {
      const Scalar u = conj(second), v = conj(third);
      Threads::each(smaller(k + 3, last) + 1 - top, [&](int i) { apply(&h(top + i, k), 1, u, v); });
      if (VECTORS) Threads::each(n, [&](int i) { apply(&z(k, i), z.pitch, u, v); });
    }
    if (is_active && k > first)
      Threads::each(1, [&](int) {
        if (tail) h(k, k - 1) = p.beta;
        UNROLLED(i, 1, LENGTH) h(k + i, k - 1) = 0;
      });
    Threads::sync();
  }
};

}  // namespace nonsymmetric
