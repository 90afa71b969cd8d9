// What the backward passes share. A group owns a matrix, a thread has a tile of each intermediate
// result, and shared memory holds the two factors of a product. The formulas are in linalg/.

#pragma once
#include "include/range.cuh"
#include "include/tile.cuh"

namespace gradients {

struct Sizes {
  Index count, m, n;
};

// One cotangent, which may stand for zeros. Only a result that is not finite has to search it.
template <class T> struct Cotangent {
  const Batch<const T> &x;
  Index matrix;
  int rows, columns;  // 0 for zeros

  DEVICE T operator()(int i) const { return i < rows ? x(matrix, i) : T(0); }
  DEVICE bool uses_column(int j) const {
    ROLLED(i, 0, j < columns ? rows : 0) if (x(matrix, i, j) != T(0)) return true;
    return false;
  }
  DEVICE bool is_used() const {
    ROLLED(j, 0, columns) if (uses_column(j)) return true;
    return false;
  }
  template <class Tile> DEVICE void load(Tile &to) const { to.load(x, matrix, rows, columns); }
};

template <class Tile> struct Backward : Factors<Tile> {
  using Space = Factors<Tile>;
  using Threads = typename Tile::Threads;
  Index matrix;
  int m, n;  // m is 0 past the end of the batch

  // Calls work(backward) for each of this group's matrices.
  template <int BLOCK_THREADS, class Work>
  static DEVICE void run(Sizes sizes, int bytes, Work work) {
    Threads::each_job(sizes.count, BLOCK_THREADS / Threads::SIZE, [&](Index matrix) {
      const int m = matrix < sizes.count ? sizes.m : 0;
      INLINED work(Backward{{bytes, int(sizes.m)}, matrix, m, int(sizes.n)});
    });
  }

  // The rows of an n x n operand.
  DEVICE int square() const { return smaller(m, n); }

  template <class T>
  DEVICE Cotangent<T> cotangent(const Batch<const T> &x, bool is_given, int rows,
                                int columns) const {
    return {x, matrix, is_given ? rows : 0, columns};
  }

  // Calls visit(entry, row, column) for each.
  template <class Visit> static DEVICE void update(Tile &x, Visit visit) {
    x.each([&](int i, int j) { x.at[i][j] = visit(x.at[i][j], x.row(i), x.column(j)); });
  }

  static DEVICE Quad<Scalar> &four(Scalar *x, int i, int j) { return quad(&Space::entry(x, i, j)); }

  // Each of the first `count` rows of x becomes itself over the lower triangle t, of order n. A
  // thread takes a row, four entries at a time.
  DEVICE void divide_rows(Scalar *x, int count, Scalar *t) const {
    const int length = (n + 3) & -4;
    Threads::template each<Space::N>(count, [&](int i) {
      NO_UNROLL for (int first = length - 4; first >= 0; first -= 4) {
        Quad<Scalar> rest = four(x, i, first);
        NO_UNROLL for (int k = first + 4; k < length; k += 4) {
          const Quad<Scalar> known = four(x, i, k);
          UNROLLED(d, 0, 4) {
            const Quad<Scalar> factors = four(t, k + d, first);
            UNROLLED(e, 0, 4) rest.at[e] = mul_add(-known.at[d], factors.at[e], rest.at[e]);
          }
        }
        UNROLL for (int d = 3; d >= 0; --d) {
          const Quad<Scalar> factors = four(t, first + d, first);
          rest.at[d] = first + d < n ? rest.at[d] / real(factors.at[d]) : Scalar(0);
          UNROLLED(e, 0, d) rest.at[e] = mul_add(-rest.at[d], factors.at[e], rest.at[e]);
        }
        four(x, i, first) = rest;
      }
    });
    Threads::sync();
  }

  // A matrix whose cotangents are all zero adds zero, even if it failed.
  template <class... Given>
  DEVICE void finish(Tile &x, const Batch<Scalar> &to, const Given &...given) const {
    bool is_sound = true;
    x.each([&](int i, int j) { is_sound &= is_finite(x.at[i][j]); });
    if (!is_sound && !(given.is_used() || ...)) x.clear();
    x.store(to, matrix, m, n);
  }
};

}  // namespace gradients
