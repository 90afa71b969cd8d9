// The exponential of matrices of which five fit in shared memory, by the method of problems.Expm.
//
// A thread, a wave or a block owns a matrix, padded with zeros to whole tiles. In a product, a
// thread takes TILE x TILE entries, spread over the matrix so that neighbours share their loads.

#include "include/alone.cuh"
#include "include/group.cuh"
#include "include/range.cuh"

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> x;
  Status status;
  Index count, n, halvings, bytes;
};

constexpr int MOST_BLOCKS = IS_DOUBLE ? 6 : 4, SAFE_EXPONENT = EXPONENT_BIAS / 3 - 16;

DEVICE Real coefficient(int k) {
  double factorial = 1;
  for (int i = 2; i <= k; ++i) factorial *= i;
  return 1 / Real(factorial);
}

template <class Threads> struct Exponential {
  int n, tiles;
  int *notes;  // one for each column

  template <class Visit> DEVICE void each_entry(int order, Visit visit) const {
    Threads::each(order * order, [&](int e) { visit(e / order, e % order); });
    Threads::sync();
  }

  // c = a b + addend(i, j)
  template <class Addend> DEVICE void multiply(Square a, Square b, Square c, Addend addend) const {
    each_entry(tiles, [&](int row, int column) {
      Scalar sums[TILE][TILE] = {};
      for (int k = 0; k < n; ++k) {
        UNROLLED(i, 0, TILE) UNROLLED(j, 0, TILE)
          sums[i][j] = mul_add(a(row + i * tiles, k), b(k, column + j * tiles), sums[i][j]);
      }
      UNROLLED(i, 0, TILE) UNROLLED(j, 0, TILE) {
        const int r = row + i * tiles, s = column + j * tiles;
        c(r, s) = sums[i][j] + addend(r, s);
      }
    });
  }

  // The magnitude of the 1-norm of the leading block, or else of its largest entry.
  template <bool IS_NORM> DEVICE int size_of(Square a, int order) const {
    Threads::each(order, [&](int j) {
      Real sum = 0;
      int most = 0;
      for (int i = 0; i < order; ++i) sum += abs1(a(i, j)), most = larger(most, magnitude(a(i, j)));
      notes[j] = IS_NORM ? magnitude(sum) : most;
    });
    Threads::sync();
    int most = 0;
    for (int j = 0; j < order; ++j) most = larger(most, notes[j]);
    Threads::sync();
    return most;
  }

  // Returns the failure code. The result is in x.
  DEVICE int operator()(Square a, Square a2, Square a3, Square &x, Square &y, int leading) const {
    const auto nothing = [](int, int) { return Scalar(0); };
    if (!is_finite_magnitude(size_of<false>(a, n))) return NOT_FINITE;
    const int first = larger(exponent_of(size_of<false>(a, leading)) - SAFE_EXPONENT, 0);
    if (first > 0) each_entry(n, [&](int i, int j) { a(i, j) *= power_of_two(-first); });
    multiply(a, a, a2, nothing), multiply(a2, a, a3, nothing);
    // Each norm is below 2^e. The offsets make the divisions round up.
    const int e2 = larger(exponent_of(size_of<true>(a2, leading)) + 1, -4);
    const int e3 = larger(exponent_of(size_of<true>(a3, leading)) + 1, -6);
    const int growth = larger((e2 + 5) / 2, (e3 + 8) / 3) - 2, second = larger(growth, 0);
    if (second > 0)
      each_entry(n, [&](int i, int j) {
        a(i, j) *= power_of_two(-second), a2(i, j) *= power_of_two(-2 * second);
        a3(i, j) = times_power_of_two(a3(i, j), -3 * second);
      });

    const int blocks = MOST_BLOCKS + (leading == n ? smaller(growth, 0) : 0);
    ROLLED(done, 0, blocks) {
      const int k = 3 * (blocks - 1 - done);
      const Real c0 = coefficient(k), c1 = c0 / (k + 1), c2 = c1 / (k + 2), c3 = c2 / (k + 3);
      const auto terms = [&](int i, int j) {
        return mul_add(c1, a(i, j), a2(i, j) * c2) + Scalar(i == j ? c0 : 0);
      };
      const auto start = [&](int i, int j) { y(i, j) = mul_add(c3, a3(i, j), terms(i, j)); };
      done > 0 ? multiply(a3, x, y, terms) : each_entry(tiles * TILE, start);
      swap_if(true, x, y);
    }
    ROLLED(step, 0, first + second) multiply(x, x, y, nothing), swap_if(true, x, y);
    return is_finite_magnitude(size_of<false>(x, n)) ? 0 : OUTSIDE_DOMAIN;
  }
};

template <class Threads> DEVICE void solve(const Arguments &args) {
  using Owner = Group<THREADS>;
  const int n = THREADS == 1 ? TILE : args.n, tiles = (n + TILE - 1) / TILE, order = tiles * TILE;
  Scalar *const data = &Owner::workspace<Scalar>(args.bytes);
  const auto square = [&](int k) { return Square{data + k * order * (order | 1), order | 1}; };
  const Exponential<Threads> exponential{n, tiles, reinterpret_cast<int *>(square(5).data)};
  Owner::each_job(args.count, BLOCK_THREADS / THREADS, [&](Index matrix) {
    if (matrix >= args.count) return;
    Square a = square(0), x = square(3), y = square(4);
    exponential.each_entry(order, [&](int i, int j) {
      a(i, j) = 0;
      if (i < n && j < n) a(i, j) = args.a(matrix, i, j);
    });
    const int code = exponential(a, square(1), square(2), x, y, n >> args.halvings);
    Threads::each(1, [&](int) { args.status.report(matrix, code); });
    exponential.each_entry(n, [&](int i, int j) {
      args.x(matrix, i, j) = code ? not_a_number() : Scalar(x(i, j));
    });
  });
}

KERNEL(BLOCK_THREADS, 1) expm(const Arguments args) {
  if constexpr (THREADS == 1) solve<Alone>(args);
  else solve<Group<THREADS>>(args);
}
