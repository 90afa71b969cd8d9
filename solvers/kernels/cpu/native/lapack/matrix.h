// Helpers for one matrix at a time: the caller's with any strides, and column-major copies of it.

#pragma once

#include <math.h>

#include "../precision.h"
#include "../view.h"

namespace {

struct Element {
  Number parts[PARTS];
};

constexpr Element ZERO = {}, ONE = {{1}}, MINUS_ONE = {{-1}};

template <class Map> INLINE Element map_parts(Element x, Map map) {
  for (Number &part : x.parts) part = map(part);
  return x;
}

INLINE Element operator*(Element x, Number y) {
  return map_parts(x, [=](Number part) { return part * y; });
}
// Returns c + a b.
INLINE Element mul_add(Element a, Element b, Element c) {
  for (int i = 0; i < PARTS; ++i)
    for (int j = 0; j < PARTS; ++j)
      c.parts[(i + j) % 2] += (i + j == 2 ? -1 : 1) * a.parts[i] * b.parts[j];
  return c;
}
INLINE Number real(Element x) { return x.parts[0]; }
INLINE bool is_zero(Element x) { return x.parts[0] == 0 && x.parts[PARTS - 1] == 0; }
INLINE double square(Element x) {
  const double first = x.parts[0], second = IS_COMPLEX ? x.parts[PARTS - 1] : 0;
  return first * first + second * second;
}

template <class T> using MatrixOf = View<T, Index, false>;
using Matrix = MatrixOf<Element>;

template <class T = Element> MatrixOf<T> operand(const Work &work, Name name, Index matrix) {
  const Operand &layout = work.task.operands[name];
  T *const data = reinterpret_cast<T *>(work.addresses[name]) + matrix * layout.batch_stride;
  return {data, layout.rows, layout.cols, layout.row_stride, layout.col_stride};
}

// Long columns start an odd number of cache lines apart, so that a row spreads over all cache sets.
template <class T = Element> MatrixOf<T> new_matrix(Scratch &scratch, Index rows, Index cols) {
  constexpr Index LINE = 64 / sizeof(T);
  const Index col_stride = rows < 4 * LINE ? rows : ((rows + LINE - 1) / LINE | 1) * LINE;
  return {scratch.take<T>(col_stride * cols), rows, cols, 1, col_stride};
}

// Right-hand sides pass through a panel of at most this many columns.
constexpr Index MOST_PANEL_COLUMNS = 1024;

inline Matrix new_panel(Scratch &scratch, Index rows, Index cols) {
  return new_matrix(scratch, rows, min(cols, MOST_PANEL_COLUMNS));
}

// So many elements make 16 bytes, which every processor can move and shuffle as one vector.
constexpr Index SQUARE = 16 / sizeof(Element);

// Copies a square of that side from row-major to column-major order.
INLINE void transpose_square(Matrix source, Matrix target) {
  typedef uint32_t Four __attribute__((vector_size(16)));
  Four x[SQUARE];
  UNROLLED for (Index i = 0; i < SQUARE; ++i) memcpy(&x[i], &source(i, 0), 16);
  // Each round interleaves the first half of the rows with the second.
  UNROLLED for (Index round = 1; round < SQUARE; round *= 2) {
    Four old[SQUARE];
    UNROLLED for (Index i = 0; i < SQUARE; ++i) old[i] = x[i];
    UNROLLED for (Index i = 0; i < SQUARE; ++i) {
      const Four a = old[i / 2], b = old[(i + SQUARE) / 2];
      const int k = i % 2 * 2;
      x[i] = SQUARE == 4 ? Four{a[k], b[k], a[k + 1], b[k + 1]}
                         : Four{a[k], a[k + 1], b[k], b[k + 1]};
    }
  }
  UNROLLED for (Index j = 0; j < SQUARE; ++j) memcpy(&target(0, j), &x[j], 16);
}

// Copies bands of HEIGHT rows from row `top` on, and returns the first row that is left.
template <Index HEIGHT> INLINE Index copy_bands(Matrix source, Matrix target, Index top) {
  const bool has_squares = HEIGHT >= SQUARE && source.col_stride == 1 && target.row_stride == 1;
  for (; top + HEIGHT <= target.rows; top += HEIGHT) {
    Index j = 0;
    for (; has_squares && j + SQUARE <= target.cols; j += SQUARE)
      UNROLLED for (Index i = 0; i < HEIGHT; i += SQUARE)
        transpose_square(source.from(top + i, j), target.from(top + i, j));
    for (; j < target.cols; ++j)
      UNROLLED for (Index i = 0; i < HEIGHT; ++i) target(top + i, j) = source(top + i, j);
  }
  return top;
}

// Fills the target from the start of the source. A transposing copy goes by blocks that use
// every cache line of both sides whole.
inline void copy(Matrix source, Matrix target) {
  constexpr Index SHORT = 64 / sizeof(Element), LONG = 128;
  if (target.cols > 1 && labs(target.row_stride) > labs(target.col_stride))
    source = source.transposed(), target = target.transposed();
  if (source.row_stride == 1 && target.row_stride == 1) {
    for (Index j = 0; j < target.cols; ++j)
      memcpy(&target(0, j), &source(0, j), target.rows * sizeof(Element));
    return;
  }
  for (Index left = 0; left < target.cols; left += LONG) {
    const Matrix from = source.from(0, left);
    const Matrix to = target.columns(left, min(left + LONG, target.cols));
    const Index done = copy_bands<SHORT>(from, to, 0);
    copy_bands<1>(from, to, copy_bands<SQUARE>(from, to, done));
  }
}

NOINLINE void fill(Matrix a, Element value) {
  a.each([&](Element &x, Index, Index) { x = value; });
}

NOINLINE void fill_nan(Matrix a) {
  fill(a, map_parts(ZERO, [](Number) { return NOT_A_NUMBER; }));
}

NOINLINE void conjugate(Matrix a, bool is_wanted) {
  if (IS_COMPLEX && is_wanted) a.each([](Element &x, Index, Index) { x.parts[PARTS - 1] *= -1; });
}

// From the lower triangle of a column-major matrix.
NOINLINE void make_hermitian(Matrix a) {
  constexpr Index STEP = 16;
  for (Index first = 0; first < a.cols; first += STEP) {
    const Index last = min(first + STEP, a.cols);
    const Matrix above = a.columns(first, last).top(first);
    copy(a.from(first, 0).transposed(), above), conjugate(above, true);
    for (Index j = first; j < last; ++j) {
      for (Index i = first; i < j; ++i) a(i, j) = a(j, i);
      conjugate(a.part(first, j, j - first, 1), true);
      a(j, j) = {{real(a(j, j))}};
    }
  }
}

// Returns the largest magnitude of any part in a column-major matrix, or NaN if one is not finite.
inline Number largest_of(Matrix a) {
  typedef Number Piece __attribute__((vector_size(16), aligned(sizeof(Number))));
  constexpr Index WIDTH = 16 / sizeof(Number);
  Piece high[2] = {}, nan_bits[2] = {};
  Number largest = 0, nan_sum = 0;
  for (Index j = 0; j < a.cols; ++j) {
    const Number *const column = a(0, j).parts;
    Index i = 0;
    for (; i + 2 * WIDTH <= a.rows * PARTS; i += 2 * WIDTH) {
      UNROLLED for (int half = 0; half < 2; ++half) {
        typedef Word Bits __attribute__((vector_size(16)));
        const Piece x = Piece(Bits(*(const Piece *)(column + i + half * WIDTH)) & ~SIGN_BIT);
        high[half] = x > high[half] ? x : high[half], nan_bits[half] += x - x;
      }
    }
    for (; i < a.rows * PARTS; ++i)
      largest = max<Number>(largest, fabs(column[i])), nan_sum += column[i] - column[i];
  }
  for (Index i = 0; i < WIDTH; ++i)
    largest = max(largest, max(high[0][i], high[1][i])), nan_sum += nan_bits[0][i] + nan_bits[1][i];
  return largest + nan_sum;
}

inline bool is_finite(Matrix a) { return !isnan(largest_of(a)); }

// Rounds log2(size) down, clamped so that the power of two and its inverse are both normal.
inline int exponent_of(Number size) {
  return isnan(size) ? 0 : ilogb(min(max(size, SMALLEST_NORMAL), 1 / SMALLEST_NORMAL));
}

NOINLINE void scale(Matrix a, int exponent) {
  const Number factor = ldexp(Number(1), exponent);
  for (Index j = 0; j < a.cols; ++j)
    UNROLLED for (Index i = 0; i < a.rows; ++i) a(i, j) = a(i, j) * factor;
}

// Divides each column by a power of two near its largest entry. Returns whether all are finite.
NOINLINE bool normalise_columns(Matrix a, int *exponents) {
  bool all_finite = true;
  for (Index j = 0; j < a.cols; ++j) {
    const Number largest = largest_of(a.columns(j, j + 1));
    all_finite &= !isnan(largest);
    exponents[j] = exponent_of(largest);
    scale(a.columns(j, j + 1), -exponents[j]);
  }
  return all_finite;
}

// LAPACK multiplies by a pivot's reciprocal, which is not accurate near the ends of the range.
NOINLINE bool has_extreme_diagonal(Matrix a) {
  constexpr Number LEAST = SMALLEST_NORMAL * 1024;
  bool found = false;
  a.diagonal().each([&](Element x, Index, Index) {
    Number size = 0;
    for (const Number part : x.parts) size += fabs(part);
    found |= size != 0 && !(size >= LEAST && size <= 1 / LEAST);
  });
  return found;
}

// Counts from 1, and returns 0 if there is none.
NOINLINE int first_zero_on_diagonal(Matrix a) {
  for (Index j = 0; j < min(a.rows, a.cols); ++j)
    if (is_zero(a(j, j))) return j + 1;
  return 0;
}

// Stores the failure code, and returns whether the matrix has failed.
NOINLINE bool finish_info(const Work &work, Index matrix, int code) {
  if (has(work, INFO)) operand<int32_t>(work, INFO, matrix)(0, 0) = code;
  if (code != 0) set_error_flag(work);
  return code != 0;
}

template <class Body> INLINE void each_matrix(Work &work, const Scratch &scratch, Body body) {
  share_batch(work, scratch, 1, [&](Index matrix, Index) { body(matrix); });
}

}  // namespace
