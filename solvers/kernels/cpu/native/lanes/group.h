// A group of LANES matrices of the batch, and their way to and from tiles.
//
// Where the batch ends within a group, the spare lanes repeat its last matrix. They compute the
// same results and store them in the same place.

#pragma once

#include "tile.h"

namespace {

// Moves `length` numbers that lie side by side in each lane's matrix. Number e goes with vector
// e / WIDTH * stride + e % WIDTH. The processor's own prefetcher loses track of so many short
// streams, so the same place in the next group, `ahead` numbers on, is asked for.
template <bool IS_STORE, int WIDTH>
INLINE void move_run(Number *const (&lanes)[LANES], Index start, int length, Real *vectors,
                     Index stride, Index ahead) {
  const auto vector = [&](unsigned e) -> Real & { return vectors[e / WIDTH * stride + e % WIDTH]; };
  int e = 0;
  for (; e + PIECE <= length; e += PIECE) {
    Real x[PIECE];
    const Index at = start + e;
    if (e % (64 / sizeof(Number)) == 0) {
      UNROLLED for (int lane = 0; lane < LANES; ++lane)
        __builtin_prefetch(lanes[lane] + at + ahead, IS_STORE, 2);
    }
    if constexpr (IS_STORE) {
      UNROLLED for (int i = 0; i < PIECE; ++i) x[i] = vector(e + i);
      transpose_pieces(x);
      UNROLLED for (int i = 0; i < PIECE; ++i)
        write_pieces(x[i], lanes[i] + at, lanes[(i + PIECE) % LANES] + at);
    } else {
      UNROLLED for (int i = 0; i < PIECE; ++i)
        x[i] = read_pieces(lanes[i] + at, lanes[(i + PIECE) % LANES] + at);
      transpose_pieces(x);
      UNROLLED for (int i = 0; i < PIECE; ++i) vector(e + i) = x[i];
    }
  }
  for (; e < length; ++e) {
    Real x = IS_STORE ? vector(e) : Real{};
    UNROLLED for (int lane = 0; lane < LANES; ++lane) {
      if constexpr (IS_STORE) lanes[lane][start + e] = x[lane];
      else x[lane] = lanes[lane][start + e];
    }
    if constexpr (!IS_STORE) vector(e) = x;
  }
}

class Group {
 public:
  INLINE Group(Work &work, Index first, int count) : work(work) {
    UNROLLED for (int lane = 0; lane < LANES; ++lane) matrices[lane] = first + min(lane, count - 1);
  }

  INLINE bool has(int operand) const { return ::has(work, operand); }

  // The tile stands for the part of each matrix that starts at (row, col).
  template <class T> INLINE void load(int operand, TileOf<T> tile, Index col = 0) const {
    move<false>(operand, tile, 0, col);
  }
  template <class T>
  INLINE void store(int operand, TileOf<T> tile, Index col = 0, Index row = 0) const {
    move<true>(operand, tile, row, col);
  }

  // For an operand whose matrices are each one run of elements.
  template <bool IS_STORE, int LENGTH>
  INLINE void move_packed(int operand, Scalar *elements) const {
    Number *lanes[LANES];
    locate(operand, 0, PARTS, lanes);
    move_run<IS_STORE, PARTS>(lanes, 0, LENGTH * PARTS, reinterpret_cast<Real *>(elements), PARTS,
                              work.task.operands[operand].step * PARTS * LANES);
  }

  // Pivots, ranks and codes are held as reals, which every instruction set can compare.
  INLINE Real load_integer(int operand, int i) const {
    Real x = {};
    UNROLLED for (int lane = 0; lane < LANES; ++lane) x[lane] = integer(operand, lane, i);
    return x;
  }
  INLINE void store_integer(int operand, int i, Real x) const {
    UNROLLED for (int lane = 0; lane < LANES; ++lane) integer(operand, lane, i) = x[lane];
  }

  // Returns the lanes that have failed.
  INLINE Mask report(int info, Real codes) const {
    const Mask failed = codes != 0;
    if (has(info)) store_integer(info, 0, codes);
    if (any(failed)) sound_alarm(work);
    return failed;
  }

  INLINE void mark(Mask is_in_doubt) const {
    if (!any(is_in_doubt)) return;
    for (int lane = 0; lane < LANES; ++lane)
      if (is_in_doubt[lane]) mark_in_doubt(work, matrices[lane]);
  }

 private:
  INLINE int32_t &integer(int operand, int lane, int i) const {
    const Operand &layout = work.task.operands[operand];
    const Index at = matrices[lane] * layout.step + i * layout.down;
    return reinterpret_cast<int32_t *>(work.addresses[operand])[at];
  }

  INLINE void locate(int operand, Index offset, int width, Number *(&lanes)[LANES]) const {
    Number *const start = reinterpret_cast<Number *>(work.addresses[operand]) + offset * width;
    const Index step = work.task.operands[operand].step * width;
    UNROLLED for (int lane = 0; lane < LANES; ++lane) lanes[lane] = start + matrices[lane] * step;
  }

  // Any strides, in the longest runs that they allow.
  template <bool IS_STORE, class T>
  OUTLINE void move(int operand, TileOf<T> tile, Index row, Index col) const {
    constexpr int WIDTH = sizeof(T) / sizeof(Real);
    const Operand &layout = work.task.operands[operand];
    Index down = layout.down, across = layout.across;
    Number *lanes[LANES];
    locate(operand, row * down + col * across, WIDTH, lanes);
    if (tile.cols == 1 || (across != 1 && down == 1))
      tile = tile.transposed(), down = layout.across, across = layout.down;
    if (down == tile.cols * across && tile.down == tile.cols * tile.across)
      tile.cols *= tile.rows, tile.rows = 1;
    const int run = across == 1 ? tile.cols : 1;
    for (int i = 0; i < tile.rows; ++i)
      for (int j = 0; j < tile.cols; j += run)
        move_run<IS_STORE, WIDTH>(lanes, (i * down + j * across) * WIDTH, run * WIDTH,
                                  reinterpret_cast<Real *>(&tile(i, j)), tile.across * WIDTH,
                                  layout.step * WIDTH * LANES);
  }

  Work &work;
  Index matrices[LANES];
};

template <class Body> INLINE void each_group(Work &work, const Scratch &scratch, Body body) {
  share(work, scratch, LANES, [&](Index first, int count) { body(Group(work, first, count)); });
}

}  // namespace
