// Factors one panel of a blocked LU: up to DEPTH columns, from the diagonal down. A block takes a
// matrix, and a thread owns THREAD_ROWS whole rows of the panel, in registers. Shared memory takes
// the panel in, collects its finished columns, and broadcasts each pivot's row.
//
// As in elimination.cuh, rows never move but carry their positions, and columns slide left.

#include "lu/blocked/moves.cuh"
#include "lu/pivot.cuh"

using namespace lu;

struct Arguments {
  Batch<Scalar> a;
  Batch<int> pivots, moves;  // `pivots` may be absent
  Index count, m, start, width;
};

constexpr int PITCH = DEPTH | 1, STAGE = 8, LOWEST = -0x7fffffff - 1;

// A candidate for pivot: the two words of its size, as signed integers, and its position.
struct alignas(16) Candidate {
  int high, low, position;

  DEVICE static Candidate none() { return {-1, 0, 0}; }
  DEVICE static Candidate of(Scalar entry, int position) {
    const Real size = abs1(entry);
    return {magnitude(size), IS_DOUBLE ? __double2loint(size) ^ LOWEST : 0, position};
  }

  DEVICE bool beats(Candidate other) const {
    if (high != other.high) return high > other.high;
    return IS_DOUBLE && low != other.low ? low > other.low : position < other.position;
  }

  DEVICE Candidate best_of_wave() const {
    Candidate best = {wave_max(high), 0, 0};
    if (IS_DOUBLE) best.low = wave_max(high == best.high ? low : LOWEST);
    const bool is_equal = high == best.high && (!IS_DOUBLE || low == best.low);
    best.position = -wave_max(is_equal ? -position : LOWEST);
    return best;
  }
};

struct Shared {
  Candidate candidates[MOST_THREADS / LANES];
  Scalar pivot_row[DEPTH];
  int pivots[DEPTH];
  Scalar rows[MOST_THREADS * THREAD_ROWS][PITCH];  // only as many exist as the block has

  // Where a row ends up. It is kept in the element that pads the row.
  DEVICE int &position(int row) { return reinterpret_cast<int &>(rows[row][DEPTH]); }
};

struct Panel {
  Shared &shared;
  Scalar a[THREAD_ROWS][DEPTH];
  int positions[THREAD_ROWS];  // -1 for a row beyond the matrix

  static DEVICE int row(int r) { return r * blockDim.x + threadIdx.x; }

  DEVICE Panel(Shared &shared, int height) : shared(shared) {
    UNROLLED(r, 0, THREAD_ROWS) {
      positions[r] = row(r) < height ? row(r) : -1;
      UNROLLED(c, 0, DEPTH) a[r][c] = shared.rows[row(r)][c];
    }
  }

  template <int WIDTH = DEPTH> DEVICE void eliminate(int width) {
    ROLLED(k, DEPTH - WIDTH, smaller(width, DEPTH - WIDTH + STAGE)) {
      interchange<WIDTH>(k, find_pivot(k));
      update<WIDTH>(k);
    }
    if constexpr (WIDTH > STAGE) eliminate<WIDTH - STAGE>(width);
  }

  DEVICE int find_pivot(int k) const {
    Candidate best = Candidate::none();
    UNROLLED(r, 0, THREAD_ROWS) {
      const Candidate own = Candidate::of(a[r][0], positions[r]);
      if (positions[r] >= k && own.beats(best)) best = own;
    }
    best = best.best_of_wave();
    const unsigned lane = LANE_ID;
    if (lane == 0) shared.candidates[WAVE_ID] = best;
    sync_block();
    best = shared.candidates[lane < blockDim.x / LANES ? lane : 0];
    return best.best_of_wave().position;
  }

  template <int WIDTH> DEVICE void interchange(int k, int pivot) {
    UNROLLED(r, 0, THREAD_ROWS) {
      if (positions[r] == pivot) {
        shared.pivots[k] = pivot;
        UNROLLED(c, 0, WIDTH) shared.pivot_row[c] = a[r][c];
      }
      positions[r] = positions[r] == pivot ? k : positions[r] == k ? pivot : positions[r];
    }
    sync_block();
  }

  template <int WIDTH> DEVICE void update(int k) {
    const Divisor divisor = pivot_divisor(shared.pivot_row[0]);
    Scalar multipliers[THREAD_ROWS], finished[THREAD_ROWS];
    UNROLLED(r, 0, THREAD_ROWS) {
      const Scalar quotient = divisor.quotient(a[r][0]);
      finished[r] = positions[r] > k ? quotient : a[r][0];
      multipliers[r] = positions[r] > k ? quotient : Scalar(0);
    }
    UNROLLED(c, 1, WIDTH)
      UNROLLED(r, 0, THREAD_ROWS)
        a[r][c - 1] = mul_add(-multipliers[r], shared.pivot_row[c], a[r][c]);
    UNROLLED(r, 0, THREAD_ROWS) shared.rows[row(r)][k] = finished[r];
  }
};

KERNEL(MOST_THREADS) getrf_panel(const Arguments args) {
  Shared &shared = *shared_memory<Shared>();
  const int height = args.m - args.start, width = args.width;
  const int column = threadIdx.x % DEPTH, first = threadIdx.x / DEPTH, step = blockDim.x / DEPTH;

  GRID_STRIDE(matrix, args.count) {
    Scalar *top = &args.a(matrix, args.start, args.start + column);
    const Index down = args.a.row_stride;
    if (column < width)
      for (int i = first; i < height; i += step) start_copy(shared.rows[i][column], top[i * down]);
    finish_copies();
    sync_block();

    Panel panel(shared, height);
    panel.eliminate(width);
    const Moves moves{args.moves, matrix};
    UNROLLED(r, 0, THREAD_ROWS) {
      shared.position(panel.row(r)) = panel.positions[r];
      if (panel.row(r) < height) moves.record(panel.row(r), panel.positions[r], width);
    }
    sync_block();

    if (column < width)
      for (int i = first; i < height; i += step)
        top[shared.position(i) * down] = shared.rows[i][column];
    if (const int k = threadIdx.x; args.pivots && k < width)
      args.pivots(matrix, args.start + k) = args.start + shared.pivots[k] + 1;
    sync_block();
  }
}
