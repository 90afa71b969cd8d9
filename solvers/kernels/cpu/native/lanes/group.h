// Loads a group of LANES matrices from the batch into tiles, and stores them back.
//
// If the batch ends within a group, the spare lanes repeat its last matrix. They compute the same
// results and store them in the same place.

#pragma once

#include "tile.h"

namespace {

// Moves `length` adjacent numbers of each lane's matrix. Number e belongs to vector
// e / WIDTH * stride + e % WIDTH. The processor's own prefetcher loses track of so many short
// streams, so we prefetch the same place in the next group, `ahead` numbers further on.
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

  INLINE bool has(Name operand) const { return ::has(work, operand); }

  // The tile stands for the part of each matrix that starts at (row, col).
  template <class T> INLINE void load(Name operand, TileOf<T> tile, Index col = 0) const {
    move<false>(operand, tile, 0, col);
  }
  template <class T>
  INLINE void store(Name operand, TileOf<T> tile, Index col = 0, Index row = 0) const {
    move<true>(operand, tile, row, col);
  }

  // Stores NaN in the lanes that failed, and makes every zero positive. A lane that waits for its
  // neighbours takes steps that change only the sign of a zero, and that must not show.
  INLINE void store_result(Name operand, Tile x, Mask failed) const {
    const Scalar addend = select(failed, not_a_number(), Scalar{});
    (x.col_stride == 1 ? x : x.transposed()).each([&](Scalar &each, int, int) { each += addend; });
    store(operand, x);
  }

  // Each matrix of the operand must be contiguous.
  template <bool IS_STORE, int LENGTH>
  INLINE void move_packed(Name operand, Scalar *elements) const {
    Number *lanes[LANES];
    locate(operand, 0, PARTS, lanes);
    move_run<IS_STORE, PARTS>(lanes, 0, LENGTH * PARTS, reinterpret_cast<Real *>(elements), PARTS,
                              work.task.operands[operand].batch_stride * PARTS * LANES);
  }

  // Pivots, ranks and codes are held as reals, which every instruction set can compare.
  INLINE Real load_integer(Name operand, int i) const {
    Real x = {};
    UNROLLED for (int lane = 0; lane < LANES; ++lane) x[lane] = integer(operand, lane, i);
    return x;
  }
  INLINE void store_integer(Name operand, int i, Real x) const {
    UNROLLED for (int lane = 0; lane < LANES; ++lane) integer(operand, lane, i) = x[lane];
  }

  // Stores the failure codes, and returns the lanes that have failed.
  INLINE Mask finish_info(Real codes) const {
    const Mask failed = codes != 0;
    if (has(INFO)) store_integer(INFO, 0, codes);
    if (any(failed)) set_error_flag(work);
    return failed;
  }

  INLINE void request_fallback(Mask chosen) const {
    if (!any(chosen)) return;
    for (int lane = 0; lane < LANES; ++lane)
      if (chosen[lane]) ::request_fallback(work, matrices[lane]);
  }

 private:
  INLINE int32_t &integer(Name operand, int lane, int i) const {
    const Operand &layout = work.task.operands[operand];
    const Index at = matrices[lane] * layout.batch_stride + i * layout.row_stride;
    return reinterpret_cast<int32_t *>(work.addresses[operand])[at];
  }

  INLINE void locate(Name operand, Index offset, int width, Number *(&lanes)[LANES]) const {
    Number *const start = reinterpret_cast<Number *>(work.addresses[operand]) + offset * width;
    const Index step = work.task.operands[operand].batch_stride * width;
    UNROLLED for (int lane = 0; lane < LANES; ++lane) lanes[lane] = start + matrices[lane] * step;
  }

  // Handles any strides, in the longest contiguous runs that they allow.
  template <bool IS_STORE, class T>
  NOINLINE void move(Name operand, TileOf<T> tile, Index row, Index col) const {
    constexpr int WIDTH = sizeof(T) / sizeof(Real);
    const Operand &layout = work.task.operands[operand];
    Index outer = layout.row_stride, inner = layout.col_stride;
    Number *lanes[LANES];
    locate(operand, row * outer + col * inner, WIDTH, lanes);
    if (tile.cols == 1 || (inner != 1 && outer == 1))
      tile = tile.transposed(), outer = layout.col_stride, inner = layout.row_stride;
    if (outer == tile.cols * inner && tile.row_stride == tile.cols * tile.col_stride)
      tile.cols *= tile.rows, tile.rows = 1;
    const int run = inner == 1 ? tile.cols : 1;
    for (int i = 0; i < tile.rows; ++i)
      for (int j = 0; j < tile.cols; j += run)
        move_run<IS_STORE, WIDTH>(lanes, (i * outer + j * inner) * WIDTH, run * WIDTH,
                                  reinterpret_cast<Real *>(&tile(i, j)), tile.col_stride * WIDTH,
                                  layout.batch_stride * WIDTH * LANES);
  }

  Work &work;
  Index matrices[LANES];
};

template <class Body> INLINE void each_group(Work &work, const Scratch &scratch, Body body) {
  share_batch(work, scratch, LANES, [&](Index first, int n) { body(Group(work, first, n)); });
}

}  // namespace
