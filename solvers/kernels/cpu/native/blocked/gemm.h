// A real matrix product for AVX2 and AVX-512 that stays on the calling thread.

#pragma once

#include "../lapack/routines.h"

namespace {

#ifdef __AVX512F__
constexpr int VECTOR_BYTES = 64, TILE_ROWS = 8;
#else
constexpr int VECTOR_BYTES = 32, TILE_ROWS = 4;
#endif
// A tile of sums is TILE_ROWS by TILE_VECTORS vectors, which leaves just enough other registers.
constexpr int TILE_VECTORS = 3, WIDTH = VECTOR_BYTES / sizeof(Number);

typedef Number Vector __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(Number))));
using Reals = MatrixOf<Number>;

// This is a macro because Clang would assume that a reference to a vector is aligned.
#define VECTOR_AT(address) (*(Vector *)(address))

INLINE Index whole_vectors(Index length) { return (length + WIDTH - 1) / WIDTH * WIDTH; }
INLINE Reals reals(Matrix a) { return a.cast<Number>(); }
INLINE Matrix elements(Reals a) { return a.cast<Element>(); }

INLINE Number total(Vector x) {
  UNROLLED for (int half = WIDTH / 2; half > 0; half /= 2)
    UNROLLED for (int i = 0; i < half; ++i) x[i] += x[i + half];
  return x[0];
}

inline Number dot(const Number *x, const Number *y, Index length) {
  Vector sums = {};
  Number rest = 0;
  Index i = 0;
  for (; i + WIDTH <= length; i += WIDTH) sums += VECTOR_AT(x + i) * VECTOR_AT(y + i);
  for (; i < length; ++i) rest += x[i] * y[i];
  return total(sums) + rest;
}

// y += factor x.
INLINE void add_multiple(Number factor, const Number *x, Number *y, Index length) {
  _Pragma("omp simd") for (Index i = 0; i < length; ++i) y[i] += factor * x[i];
}

// A block of b is packed to stay in the L2 cache, and a few rows of a at a time pass over it.
class Gemm {
 public:
  explicit Gemm(Scratch &scratch, int threads = 1)
      : packed(scratch.take<Number>(threads * DEPTH * BREADTH)) {}

  Gemm of_thread(int thread) const { return Gemm(packed + thread * DEPTH * BREADTH); }

  // c = alpha a b, plus c if `adds`. One of c's strides is 1.
  NOINLINE void operator()(Number alpha, Reals a, Reals b, bool adds, Reals c) const {
    if (c.col_stride != 1) {
      const Reals old_a = a;
      a = b.transposed(), b = old_a.transposed(), c = c.transposed();
    }
    if (a.cols == 0 && !adds) fill(elements(c.transposed()), ZERO);
    for (Index left = 0; left < c.cols; left += BREADTH) {
      for (Index k = 0; k < a.cols; k += DEPTH) {
        const Index depth = min(DEPTH, a.cols - k), right = min(left + BREADTH, c.cols);
        for (Index j = left; j < right; j += STRIP)
          pack(b.part(k, j, depth, min(STRIP, right - j)), packed + (j - left) * depth);
        for (Index i = 0; i < c.rows; i += TILE_ROWS) {
          const Reals rows = a.part(i, k, min<Index>(TILE_ROWS, c.rows - i), depth);
          for (Index j = left; j < right; j += STRIP) {
            const Reals tile = c.part(i, j, rows.rows, min(STRIP, right - j));
            const auto kernel = tile.cols > 2 * WIDTH ? multiply_tile<3>
                                : tile.cols > WIDTH   ? multiply_tile<2>
                                                      : multiply_tile<1>;
            kernel(alpha, rows, packed + (j - left) * depth, adds || k > 0, tile);
          }
        }
      }
    }
  }

 private:
  static constexpr Index STRIP = TILE_VECTORS * WIDTH, DEPTH = 256, BREADTH = 6 * STRIP;

  explicit Gemm(Number *packed) : packed(packed) {}

  // Packs b row by row, and pads each row with zeros to whole vectors.
  static void pack(Reals b, Number *target) {
    const Index length = whole_vectors(b.cols);
    if (b.col_stride == 1 && b.cols == length) {
      for (Index k = 0; k < b.rows; ++k)
        for (Index j = 0; j < length; j += WIDTH)
          VECTOR_AT(target + k * length + j) = VECTOR_AT(&b(k, j));
      return;
    }
    if (b.cols < length) memset(target, 0, b.rows * length * sizeof(Number));
    copy(elements(b), elements({target, b.rows, b.cols, length, 1}));
  }

  template <int VECTORS>
  static void multiply_tile(Number alpha, const Reals &a, const Number *b, bool adds,
                            const Reals &c) {
    Index offsets[TILE_ROWS];  // Spare rows repeat the last.
    Vector sums[TILE_ROWS][VECTORS];
    UNROLLED for (int i = 0; i < TILE_ROWS; ++i) {
      const Index row = min<Index>(i, a.rows - 1);
      offsets[i] = row * a.row_stride;
      UNROLLED for (int j = 0; j < VECTORS; ++j)
        sums[i][j] = Vector{}, __builtin_prefetch(&c(row, j * WIDTH), 1);
    }
    const Number *column = a.data;
    for (Index k = a.cols; k > 0; --k, column += a.col_stride, b += VECTORS * WIDTH) {
      UNROLLED for (int i = 0; i < TILE_ROWS; ++i)
        UNROLLED for (int j = 0; j < VECTORS; ++j)
          sums[i][j] += column[offsets[i]] * VECTOR_AT(b + j * WIDTH);
    }
    Number spare[TILE_ROWS][VECTORS * WIDTH];
    const bool is_whole = c.rows == TILE_ROWS && c.cols == VECTORS * WIDTH;
    UNROLLED for (int i = 0; i < TILE_ROWS; ++i) {
      Number *const row = is_whole ? c.data + i * c.row_stride : spare[i];
      UNROLLED for (int j = 0; j < VECTORS * WIDTH; j += WIDTH)
        VECTOR_AT(row + j) =
            alpha * sums[i][j / WIDTH] + (is_whole && adds ? VECTOR_AT(row + j) : Vector{});
    }
    for (Index i = 0; !is_whole && i < c.rows; ++i)
      for (Index j = 0; j < c.cols; ++j) c(i, j) = spare[i][j] + (adds ? c(i, j) : 0);
  }

  Number *const packed;
};

class BlockedProducts : public Lapack {
 public:
  BlockedProducts(Work &work, Scratch &scratch) : Lapack(work), gemm(scratch) {}

  void multiply(Element alpha, bool is_adjoint, Matrix a, Matrix b, bool adds,
                Matrix c) const override {
    gemm(real(alpha), reals(is_adjoint ? a.transposed() : a), reals(b), adds, reals(c));
  }

 protected:
  const Gemm gemm;
};

}  // namespace
