// A block's work on a strip of columns: solve with a diagonal block of a factor, then subtract
// what that gives from the strip's other rows.
//
// The diagonal block and the DEPTH rows being solved for sit in shared memory. For the products,
// each wave takes LANES rows at a time, stages their multipliers in its own part of shared memory,
// and holds them in register tiles of ROW_LANES rows by THREAD_COLUMNS columns.

#pragma once
#include "include/packet.cuh"
#include "include/underflow.cuh"
#include "lu/pivot.cuh"

namespace lu {

// A matrix at one address.
template <class T> struct Matrix {
  T *corner;
  Index down, across;

  DEVICE T &operator()(int i, int j) const { return corner[i * down + j * across]; }
  DEVICE Matrix from(int i, int j) const { return {&(*this)(i, j), down, across}; }
  DEVICE bool has_aligned_rows() const {
    return across == 1 && down % PACKET == 0 && reinterpret_cast<Index>(corner) % 16 == 0;
  }
};
template <class T> DEVICE Matrix<T> matrix_of(const Batch<T> &batch, Index matrix) {
  return {&batch(matrix), batch.row_stride, batch.column_stride};
}

// The worst fault on a diagonal, found by each wave for itself.
DEVICE int diagonal_fault(Matrix<Scalar> u, int n) {
  int fault = NO_FAULT;
  for (int k = LANE_ID; k < n; k += LANES)
    fault = larger(fault, pivot_fault(u(k, k), k));
  return wave_max(fault);
}

// Up to COLUMNS adjacent columns of a row-major matrix. For subtract(), its rows must start on 16
// bytes, and have room to end on them.
template <int COLUMNS, int THREADS> struct ColumnStrip {
  Scalar *corner;
  Index down;
  int width;

  DEVICE Scalar &operator()(int i, int j) const { return corner[i * down + j]; }

  // Calls visit(i, j) for this thread's share of the first rows.
  template <class Visit> DEVICE void each(int rows, Visit visit) const {
    if (const int j = threadIdx.x % COLUMNS; j < width)
      NO_UNROLL for (int i = threadIdx.x / COLUMNS; i < rows; i += THREADS / COLUMNS) visit(i, j);
  }
};

template <int DEPTH, int ROW_LANES, int THREAD_COLUMNS, int WAVES, bool BY_THREAD>
struct alignas(16) StripSolver {
  static constexpr int THREADS = WAVES * LANES, COLUMNS = ROW_LANES * THREAD_COLUMNS;
  static constexpr int PIECE = smaller(PACKET, THREAD_COLUMNS), PIECES = THREAD_COLUMNS / PIECE;
  using Strip = ColumnStrip<COLUMNS, THREADS>;

  Scalar staged[THREADS][DEPTH + PACKET];
  Scalar known[DEPTH][COLUMNS + PACKET];
  Scalar triangle[DEPTH][DEPTH + 1];

  static DEVICE Strip strip(const Batch<Scalar> &a, Index matrix, int row, Index first, Index end) {
    const int width = smaller<Index>(end - first, COLUMNS);
    return {&a(matrix, row, first), a.row_stride, width};
  }

  // Fills the strip with given(i, j), and scales up the columns that are near underflow. Returns
  // whether this thread's column is one of them. To solve with conj(A), pass conj(b).
  template <class Given> DEVICE bool load_strip(const Strip &strip, int n, Given given) {
    bool is_large = false;
    strip.each(n, [&](int i, int j) { is_large |= !is_near_underflow(strip(i, j) = given(i, j)); });
    int *const is_plain = reinterpret_cast<int *>(staged), own = threadIdx.x % COLUMNS;
    if (threadIdx.x < COLUMNS) is_plain[own] = false;
    sync_block();
    if (is_large) atomicMax(&is_plain[own], 1);
    sync_block();
    const bool is_tiny = !is_plain[own];
    if (is_tiny) strip.each(n, [&](int i, int j) { strip(i, j) *= SCALE_UP; });
    sync_block();
    return is_tiny;
  }

  template <class T> DEVICE void load_triangle(Matrix<T> block, int depth) {
    UNROLL_BY(2) for (int e = threadIdx.x; e < DEPTH * DEPTH; e += THREADS) {
      const int i = block.down == 1 ? e % DEPTH : e / DEPTH;
      const int j = block.down == 1 ? e / DEPTH : e % DEPTH;
      start_copy(triangle[i][j], block(i, j), i < depth && j < depth);
    }
  }

  // Solves for the known rows in place. The copies of them and of the triangle must have started.
  // Rows past `depth` become zero.
  template <bool LOWER, bool UNIT> DEVICE void solve(int depth) {
    finish_copies();
    sync_block();
    if constexpr (BY_THREAD) solve_by_thread<LOWER, UNIT>(depth);
    else solve_by_lanes<LOWER, UNIT>(depth);
    sync_block();
  }

  // A thread takes a column. That is one wave's work, so the blocks choose different waves.
  template <bool LOWER, bool UNIT> DEVICE void solve_by_thread(int depth) {
    const int j = LANE_ID;
    if (WAVE_ID != blockIdx.x % WAVES) return;
    const Divisor own(triangle[j % DEPTH][j % DEPTH]);
    Scalar x[DEPTH];
    UNROLLED(i, 0, DEPTH) x[i] = known[i][j % COLUMNS];
    sync_wave();
    UNROLLED(step, 0, DEPTH) {
      const int k = LOWER ? step : DEPTH - 1 - step;
      if (!UNIT) x[k] = own.of_lane(k).quotient(x[k]);
      if (j < COLUMNS) known[k][j] = k < depth ? x[k] : Scalar(0);
      if (LOWER || k < depth)
        UNROLLED(i, LOWER ? k + 1 : 0, LOWER ? DEPTH : k)
          x[i] = mul_add(-triangle[i][k], x[k], x[i]);
    }
  }

  // Each column is split across DEPTH lanes.
  template <bool LOWER, bool UNIT> DEVICE void solve_by_lanes(int depth) {
    constexpr int GROUPS = THREADS / DEPTH, SHARE = (COLUMNS + GROUPS - 1) / GROUPS;
    const int i = threadIdx.x % DEPTH, first = threadIdx.x / DEPTH * SHARE;
    if (any_lane(first < COLUMNS)) {
      const Divisor divisor(triangle[i][i]);
      Scalar x[SHARE];
      UNROLLED(c, 0, SHARE) x[c] = first < COLUMNS ? known[i][first + c] : Scalar(0);
      UNROLL_BY(8) for (int step = 0; step < DEPTH; ++step) {
        const int k = LOWER ? step : DEPTH - 1 - step;
        const Scalar factor = -triangle[i][k];
        UNROLLED(c, 0, SHARE) {
          const Scalar found = shuffle(UNIT ? x[c] : divisor.rough_quotient(x[c]), k, DEPTH);
          const Scalar reduced = mul_add(factor, found, x[c]);
          x[c] = (LOWER ? i > k : (i < k) & (k < depth)) ? reduced : x[c];
        }
      }
      UNROLLED(c, 0, SHARE)
        if (first < COLUMNS)
          known[i][first + c] = i >= depth ? Scalar(0) : UNIT ? x[c] : divisor.quotient(x[c]);
    }
  }

  // Subtracts from rows begin..end of the strip those rows of `factor` times the known rows.
  template <class T>
  DEVICE void subtract(Matrix<T> factor, int depth, const Strip &strip, int begin, int end) {
    constexpr int SPACING = LANES / ROW_LANES;
    const int lane = LANE_ID, wave_start = shuffle(threadIdx.x - lane, 0);
    const int i = lane / ROW_LANES, j = lane % ROW_LANES * PIECE;
    for (int top = begin + wave_start; top < end; top += THREADS) {
      stage(factor.from(top, 0), end - top, depth, &staged[wave_start]);
      AlignedArray<Scalar, PIECE> tile[ROW_LANES][PIECES] = {};
      const auto each_piece = [&](auto visit) {
        Scalar *row = &strip(top + i, j);
        UNROLL for (int r = 0; r < ROW_LANES; ++r, row += SPACING * strip.down)
          UNROLLED(p, 0, PIECES)
            if ((r * SPACING < end - top - i) & (p * ROW_LANES * PIECE < strip.width - j))
              visit(tile[r][p], aligned<PIECE>(row + p * ROW_LANES * PIECE));
      };
      each_piece([](auto &held, auto &stored) { held = stored; });
      finish_copies();
      sync_wave();
      UNROLL_BY(2) for (int start = 0; start < DEPTH; start += PACKET)
        UNROLLED(r, 0, ROW_LANES)
          UNROLLED(k, start, start + PACKET)
            UNROLLED(c, 0, THREAD_COLUMNS) {
              Scalar &entry = tile[r][c / PIECE].at[c % PIECE];
              const int column = j + c / PIECE * ROW_LANES * PIECE + c % PIECE;
              entry = mul_add(-staged[wave_start + i + r * SPACING][k], known[k][column], entry);
            }
      each_piece([](auto &held, auto &stored) { stored = held; });
      sync_wave();
    }
  }

  // Starts to copy a wave's LANES x DEPTH multipliers, with zeros past `depth`.
  template <class T>
  static DEVICE void stage(Matrix<T> from, int rows, int depth, Scalar (*to)[DEPTH + PACKET]) {
    const int lane = LANE_ID;
    if (from.down == 1) {
      T *element = &from(lane, 0);
      UNROLL_BY(8) for (int k = 0; k < DEPTH; ++k, element += from.across)
        start_copy(to[lane][k], *element, (lane < rows) & (k < depth));
    } else if (depth == DEPTH && from.has_aligned_rows()) {
      stage_rows<PACKET>(from, rows, depth, to);
    } else {
      stage_rows<1>(from, rows, depth, to);
    }
    ROLLED(k, depth, DEPTH) to[lane][k] = 0;
  }

  template <int LENGTH, class T>
  static DEVICE void stage_rows(Matrix<T> from, int rows, int depth, Scalar (*to)[DEPTH + PACKET]) {
    constexpr int RUNS = DEPTH / LENGTH, STEP = LANES / RUNS;
    const int i = LANE_ID / RUNS, k = threadIdx.x % RUNS * LENGTH;
    const int left = k < depth ? rows - i : 0;
    Scalar *element = const_cast<Scalar *>(&from(i, k));
    UNROLL_BY(8) for (int below = 0; below < LANES; below += STEP, element += STEP * from.down)
      start_copy(aligned<LENGTH>(&to[i + below][k]), aligned<LENGTH>(element), below < left);
  }

  // Solves with a whole triangle of `factors`, in place.
  template <bool LOWER, bool UNIT, class T>
  DEVICE void substitute(Matrix<T> factors, int n, const Strip &strip) {
    for (int done = 0; done < n; done += DEPTH) {
      const int top = LOWER ? done : (n - 1) / DEPTH * DEPTH - done;
      const int depth = smaller(n - top, DEPTH);
      load_triangle(factors.from(top, top), depth);
      strip.each(depth, [&](int i, int j) { known[i][j] = strip(top + i, j); });
      solve<LOWER, UNIT>(depth);
      strip.each(depth, [&](int i, int j) { strip(top + i, j) = known[i][j]; });
      subtract(factors.from(0, top), depth, strip, LOWER ? top + depth : 0, LOWER ? n : top);
      sync_block();
    }
  }
};

}  // namespace lu
