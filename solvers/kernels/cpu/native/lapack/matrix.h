// One matrix at a time: the caller's with any strides, and column-major copies for LAPACK.

#pragma once

#include <math.h>

#include "../precision.h"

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
// c + a b.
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

template <class T> struct MatrixOf {
  T *data;
  Index rows, cols, down, across;

  INLINE T &operator()(Index i, Index j) const { return data[i * down + j * across]; }

  INLINE MatrixOf part(Index i, Index j, Index height, Index width) const {
    return {data + i * down + j * across, height, width, down, across};
  }
  INLINE MatrixOf from(Index i, Index j) const { return part(i, j, rows - i, cols - j); }
  INLINE MatrixOf columns(Index first, Index last) const {
    return part(0, first, rows, last - first);
  }
  INLINE MatrixOf top(Index height) const { return part(0, 0, height, cols); }
  INLINE MatrixOf transposed() const { return {data, cols, rows, across, down}; }
  // As one row.
  INLINE MatrixOf diagonal() const { return {data, 1, min(rows, cols), 1, down + across}; }

  // Calls visit(element, i, j), a column at a time.
  template <class Visit> INLINE void each(Visit visit) const {
    for (Index j = 0; j < cols; ++j)
      for (Index i = 0; i < rows; ++i) visit((*this)(i, j), i, j);
  }
};

using Matrix = MatrixOf<Element>;

template <class T = Element> MatrixOf<T> operand(const Work &work, int which, Index matrix) {
  const Operand &layout = work.task.operands[which];
  T *const data = reinterpret_cast<T *>(work.addresses[which]) + matrix * layout.step;
  return {data, layout.rows, layout.cols, layout.down, layout.across};
}

// Long columns start an odd number of cache lines apart, so that a row spreads over all its sets.
template <class T = Element> MatrixOf<T> new_matrix(Scratch &scratch, Index rows, Index cols) {
  constexpr Index LINE = 64 / sizeof(T);
  const Index across = rows < 4 * LINE ? rows : ((rows + LINE - 1) / LINE | 1) * LINE;
  return {scratch.take<T>(across * cols), rows, cols, 1, across};
}

// Right-hand sides pass through a panel of at most this many columns.
constexpr Index MOST_PANEL_COLUMNS = 1024;

inline Matrix new_panel(Scratch &scratch, Index rows, Index cols) {
  return new_matrix(scratch, rows, min(cols, MOST_PANEL_COLUMNS));
}

template <class Visit> INLINE void each_panel(Matrix panel, Index cols, Visit visit) {
  for (Index first = 0; first < cols; first += panel.cols) {
    const Index last = min(first + panel.cols, cols);
    visit(panel.columns(0, last - first), first, last);
  }
}

// Fills the target from the start of the source. A transposing copy goes by blocks that use
// every cache line of both sides whole.
inline void copy(Matrix source, Matrix target) {
  constexpr Index SHORT = 64 / sizeof(Element), LONG = 128;
  if (target.cols > 1 && labs(target.down) > labs(target.across))
    source = source.transposed(), target = target.transposed();
  if (source.down == 1 && target.down == 1) {
    for (Index j = 0; j < target.cols; ++j)
      memcpy(&target(0, j), &source(0, j), target.rows * sizeof(Element));
    return;
  }
  for (Index left = 0; left < target.cols; left += LONG) {
    const Index right = min(left + LONG, target.cols);
    Index top = 0;
    for (; top + SHORT <= target.rows; top += SHORT)
      for (Index j = left; j < right; ++j)
        _Pragma("GCC unroll 16") for (Index i = 0; i < SHORT; ++i)
          target(top + i, j) = source(top + i, j);
    for (; top < target.rows; ++top)
      for (Index j = left; j < right; ++j) target(top, j) = source(top, j);
  }
}

OUTLINE void fill(Matrix a, Element value) {
  a.each([&](Element &x, Index, Index) { x = value; });
}

OUTLINE void spoil(Matrix a) {
  fill(a, map_parts(ZERO, [](Number) { return NOT_A_NUMBER; }));
}

OUTLINE void conjugate(Matrix a, bool is_wanted) {
  if (IS_COMPLEX && is_wanted) a.each([](Element &x, Index, Index) { x.parts[PARTS - 1] *= -1; });
}

// The largest magnitude of any part in a column-major matrix, or NaN if one is not finite.
inline Number largest_of(Matrix a) {
  typedef Number Chunk __attribute__((vector_size(16), aligned(sizeof(Number))));
  constexpr Index WIDTH = 16 / sizeof(Number);
  Chunk high[2] = {}, flaws[2] = {};
  Number largest = 0, flaw = 0;
  for (Index j = 0; j < a.cols; ++j) {
    const Number *const column = a(0, j).parts;
    Index i = 0;
    for (; i + 2 * WIDTH <= a.rows * PARTS; i += 2 * WIDTH) {
      _Pragma("GCC unroll 2") for (int half = 0; half < 2; ++half) {
        typedef Word Bits __attribute__((vector_size(16)));
        const Chunk x = Chunk(Bits(*(const Chunk *)(column + i + half * WIDTH)) & ~SIGN_BIT);
        high[half] = x > high[half] ? x : high[half], flaws[half] += x - x;
      }
    }
    for (; i < a.rows * PARTS; ++i)
      largest = max<Number>(largest, fabs(column[i])), flaw += column[i] - column[i];
  }
  for (Index i = 0; i < WIDTH; ++i)
    largest = max(largest, max(high[0][i], high[1][i])), flaw += flaws[0][i] + flaws[1][i];
  return largest + flaw;
}

inline bool is_finite(Matrix a) { return !isnan(largest_of(a)); }

// That of the power of two at or below a magnitude, kept to where it and its inverse are normal.
inline int exponent_of(Number size) {
  return isnan(size) ? 0 : ilogb(min(max(size, SMALLEST_NORMAL), 1 / SMALLEST_NORMAL));
}

OUTLINE void scale(Matrix a, int exponent) {
  const Number factor = ldexp(Number(1), exponent);
  a.each([=](Element &x, Index, Index) { x = x * factor; });
}

// Divides each column by a power of two near its largest entry. Returns whether all are finite.
OUTLINE bool normalise_columns(Matrix a, int *exponents) {
  bool all_finite = true;
  for (Index j = 0; j < a.cols; ++j) {
    const Number largest = largest_of(a.columns(j, j + 1));
    all_finite &= !isnan(largest);
    exponents[j] = exponent_of(largest);
    scale(a.columns(j, j + 1), -exponents[j]);
  }
  return all_finite;
}

// Whether LAPACK cannot be trusted to divide by it, by the rule in passes.py.
OUTLINE bool has_extreme_diagonal(Matrix a) {
  constexpr Number LEAST = SMALLEST_NORMAL * 1024;
  bool found = false;
  a.diagonal().each([&](Element x, Index, Index) {
    Number size = 0;
    for (const Number part : x.parts) size += fabs(part);
    found |= size != 0 && !(size >= LEAST && size <= 1 / LEAST);
  });
  return found;
}

// Counted from 1, or 0 if there is none.
OUTLINE int first_zero_on_diagonal(Matrix a) {
  for (Index j = 0; j < min(a.rows, a.cols); ++j)
    if (is_zero(a(j, j))) return j + 1;
  return 0;
}

// Returns whether the matrix has failed.
OUTLINE bool report(const Work &work, int info, Index matrix, int code) {
  if (has(work, info)) operand<int32_t>(work, info, matrix)(0, 0) = code;
  if (code != 0) sound_alarm(work);
  return code != 0;
}

template <class Body> INLINE void each_matrix(Work &work, const Scratch &scratch, Body body) {
  share(work, scratch, 1, [&](Index matrix, Index) { body(matrix); });
}

}  // namespace
